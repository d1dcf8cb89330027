"""The bof recipe's steps from stored local features to vectors. Each skips what is stored."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from objatlas.core.options import Coding, Options, Running, stage_key
from objatlas.core.threads import serial_algebra
from objatlas.core.types import Features, Floats, Frames, Ints, Rows
from objatlas.features.vocabulary import Vocabulary
from objatlas.pipeline.progress import progress_bar
from objatlas.store.catalogue import Catalogue
from objatlas.store.records import CONTENT_BYTES, Columns, Content, Encoded
from objatlas.store.shards import ShardReader, Shards

if TYPE_CHECKING:
    from objatlas.pipeline.cluster import Cluster

# Raise it when the same features would get another codebook.
_VERSION = 1
_PICTURES_PER_SHARD = 512
_REMEMBERED = 4000  # Words learnt from half as many pictures serve any number.


def features_of(columns: Columns, width: int, height: int) -> Features:
    frames = Frames(columns["affine"], columns["scores"])
    return Features(frames, columns["descriptors"], (width, height))


class StoredFeatures(Sequence[Features]):
    """Read on demand, since a collection's features need not fit in memory."""

    def __init__(self, shards: ShardReader, contents: Sequence[Content]) -> None:
        self._shards, self._contents = shards, contents
        self._sizes = shards.sizes(contents).tolist()

    def __len__(self) -> int:
        return len(self._contents)

    def __getitem__(self, i: Any) -> Features:  # type: ignore[override]
        columns = self._shards.regions(self._contents[i], "affine", "scores", "descriptors")
        return features_of(columns, *self._sizes[i])


def words_of(
    features: ShardReader, contents: Sequence[Content], codebook: Floats, running: Running
) -> list[Encoded]:
    from objatlas.core.devices import choose_device
    from objatlas.features.codebook import bags_of

    bags = bags_of(StoredFeatures(features, contents), codebook, choose_device(running.device))
    return [
        Encoded(content, np.empty(0), regions={"bag": bag})
        for content, bag in zip(contents, bags, strict=True)
    ]


class WordShards:
    """The words that one codebook gives to the stored features."""

    def __init__(
        self, folder: Path, catalogue: Catalogue, encoding: str, codebook: Floats, repair: bool
    ) -> None:
        key = json.dumps(
            {"features": encoding, "codebook": hashlib.sha256(codebook.tobytes()).hexdigest()}
        )
        self.codebook, self.shards = codebook, Shards(folder, catalogue, key, repair=repair)

    def complete(
        self,
        features: Shards,
        contents: Sequence[Content],
        running: Running,
        cluster: "Cluster | None" = None,
    ) -> None:
        missing = [content for content in contents if content not in self.shards]
        if not missing:
            return
        starts = range(0, len(missing), _PICTURES_PER_SHARD)
        shares = (missing[start : start + _PICTURES_PER_SHARD] for start in starts)
        with progress_bar("Finding words", len(missing), running.progress) as advance:
            for _ in (
                cluster.find_words(map(features.excerpt, shares), self.codebook, self.shards)
                if cluster
                else self._store(features, shares, running)
            ):
                advance()

    def _store(
        self, features: Shards, shares: Iterable[list[Content]], running: Running
    ) -> Iterator[Content]:
        for some in shares:
            self.shards.add(words_of(features, some, self.codebook, running), "float32")
            yield from some

    def bags(self, contents: Sequence[Content]) -> list[Ints]:
        return [self.shards.regions(content, "bag")["bag"] for content in contents]


@dataclass(frozen=True)
class Histograms:
    """A project's vectors under the bof recipe. They answer to `vectors` as its shards would."""

    words: WordShards
    vocabulary: Vocabulary
    codebook_key: str
    learnt_from: list[Content]

    @classmethod
    def stored(
        cls, folder: Path, catalogue: Catalogue, settings: Mapping[str, Any], repair: bool = False
    ) -> Self:
        words = WordShards(folder, catalogue, settings["encoding"], _codebook(settings), repair)
        vocabulary = Vocabulary.unpacked(settings["vocabulary"], settings["normalise"])
        return cls(words, vocabulary, settings["codebook_key"], _learnt_from(settings))

    @classmethod
    def learn(
        cls,
        folder: Path,
        catalogue: Catalogue,
        features: Shards,
        contents: Sequence[Content],
        options: Options,
        cluster: "Cluster | None" = None,
    ) -> Self:
        """From sorted contents. The stored codebook serves if these very ones would give it."""
        from objatlas.core.devices import choose_device
        from objatlas.features.codebook import learn_codebook
        from objatlas.numeric.prototypes import tally_here

        settings, pictures = catalogue.settings(), hashlib.sha256(b"".join(contents)).hexdigest()
        source = {"features": features.encoding, "pictures": pictures, "seed": options.seed}
        key = stage_key(Coding, options, **source, version=_VERSION)
        if settings.get("codebook_key") == key:
            codebook = _codebook(settings)
        else:
            with progress_bar("Learning words", 1, options.progress) as advance:
                stored, device = StoredFeatures(features, contents), choose_device(options.device)
                tallier = cluster.tally if cluster else tally_here
                codebook = learn_codebook(stored, options, options.seed, device, tallier)
                advance()
        words = WordShards(folder, catalogue, features.encoding, codebook, repair=True)
        words.complete(features, contents, options, cluster)
        with serial_algebra():
            return cls(
                words,
                Vocabulary.fit(words.bags(contents), len(codebook), options),
                key,
                list(contents[:_REMEMBERED]),
            )

    def settings(self) -> dict[str, object]:
        return {
            "codebook": self.words.codebook.astype("<f4").tobytes(),
            "codebook_key": self.codebook_key,
            "learnt_from": b"".join(self.learnt_from),
            "words": self.vocabulary.words,
            "normalise": self.vocabulary.normaliser.kind,
            "vocabulary": self.vocabulary.packed(),
        }

    def histograms(self, contents: Sequence[Content]) -> Rows:
        return self.vocabulary.histograms(self.words.bags(contents))

    def vectors(self, contents: Sequence[Content]) -> Floats:
        return self.vocabulary.compact(self.histograms(contents))

    def vectors_of(self, strangers: Sequence[Encoded], running: Running) -> Floats:
        """For pictures that are not in the project."""
        from objatlas.core.devices import choose_device
        from objatlas.features.codebook import bags_of

        features = [features_of(new.regions, new.width, new.height) for new in strangers]
        bags = bags_of(features, self.words.codebook, choose_device(running.device))
        return self.vocabulary.compact(self.vocabulary.histograms(bags))


def outgrown(settings: Mapping[str, Any], contents: set[Content]) -> bool:
    """Whether the stored words were learnt from too few of these pictures to describe them."""
    return 2 * len(contents.intersection(_learnt_from(settings))) < min(len(contents), _REMEMBERED)


def _learnt_from(settings: Mapping[str, Any]) -> list[Content]:
    joined = settings["learnt_from"]
    return [joined[i : i + CONTENT_BYTES] for i in range(0, len(joined), CONTENT_BYTES)]


def _codebook(settings: Mapping[str, Any]) -> Floats:
    return np.frombuffer(settings["codebook"], "<f4").reshape(settings["words"], -1)
