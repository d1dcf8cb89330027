"""Finding a model's files: in a folder, in the Hugging Face cache, or by one download."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from objatlas.core.errors import ObjatlasError
from objatlas.core.options import DEFAULT_MODEL
from objatlas.core.paths import user_path

PINNED_REVISIONS = {
    DEFAULT_MODEL: "0d9846e56b43a21fa46d7f3f5070f0506a5795a9",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "facebook/dinov2-base": "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
}
FILES = ("config.json", "model.safetensors")


@dataclass(frozen=True)
class ModelFiles:
    name: str  # finds the same files again, from any working directory
    config: Path
    weights: Path

    def digest(self) -> str:
        """Identifies the model by its content, wherever it lies."""
        digest = hashlib.sha256(self.config.read_bytes())
        with self.weights.open("rb") as file:
            return hashlib.file_digest(file, lambda: digest).hexdigest()


def locate_model(name: str) -> ModelFiles:
    folder = user_path(name)
    if folder.is_dir():
        for file in FILES:
            if not (folder / file).is_file():
                raise ObjatlasError(
                    f"the model folder {name} has no {file}: it needs {' and '.join(FILES)}"
                )
        return ModelFiles(str(folder.resolve()), *(folder / file for file in FILES))
    # A mistyped path must not be sent to the hub.
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) or (
        folder.parent.is_dir() and name not in PINNED_REVISIONS
    ):
        raise ObjatlasError(
            f"there is no model folder {name}: give a folder, or a name like {DEFAULT_MODEL}"
        )
    return ModelFiles(name, *(_fetch(name, file) for file in FILES))


def _download(name: str, file: str, revision: str | None) -> str:
    """With the client's telemetry off, which would report on this machine's software."""
    from huggingface_hub import constants, hf_hub_download

    before, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        return hf_hub_download(name, file, revision=revision)
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = before


def _fetch(name: str, file: str) -> Path:
    from huggingface_hub import try_to_load_from_cache  # Most commands need no model.

    revision = PINNED_REVISIONS.get(name)
    try:
        cached = try_to_load_from_cache(name, file, revision=revision)
        return Path(cached if isinstance(cached, str) else _download(name, file, revision))
    except Exception as error:  # The hub's client lets its HTTP library's errors through too.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise ObjatlasError(
            f"could not download {file} of the model {name} ({cause.rstrip('.')}). Check the name, "
            "the connection and any proxy (HTTPS_PROXY, HF_ENDPOINT, HF_HUB_OFFLINE), or fetch "
            f"{' and '.join(FILES)} from https://huggingface.co/{name} on another machine and pass "
            "their folder as --model"
        ) from error
