"""DINOv2's forward pass, for inference only."""

import math
import threading
from contextlib import AbstractContextManager, nullcontext
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from objatlas.core.devices import (
    Affine,
    explaining_full_memory,
    fastest_precision,
    gains_from_int8,
    is_out_of_memory,
    runs_int8,
)
from objatlas.core.errors import UsageError
from objatlas.core.quantised import TrialAffine
from objatlas.core.row_kernels import softmax_rows
from objatlas.core.threads import keep_freed_memory
from objatlas.core.types import Floats, Pixels, Survey
from objatlas.features.dead_leaves import dead_leaves
from objatlas.features.folding import Block, FoldedModel, width_of
from objatlas.features.weights import ModelFiles

_AFFINITY_BLOCKS = 2
_SAMPLE_PATCHES = 9  # along a side of the picture from which int8 learns its scales
_FEWEST_MERGED = 32
_WIDEST_FOR_INT8 = 384  # Rounding moves the next model's vectors three times as far.


class Encoder:
    """RGB pixels to unit vectors, or to a survey. One instance may serve many threads at once.

    `size` is rounded down to whole patches. Products run at `precision`, but for int8 the
    attention's run in the fastest floats; the residual stream and the layer norms stay in float32.
    """

    def __init__(self, files: ModelFiles, size: int, device: torch.device, precision: str) -> None:
        if precision == "auto":
            coarse = gains_from_int8(device) and width_of(files) <= _WIDEST_FOR_INT8
            precision = "int8" if coarse else fastest_precision(device)
        quantised = precision == "int8"
        if quantised and not runs_int8(device):
            raise UsageError(
                "int8 runs on x86 processors only: use another --precision or --device"
            )
        self.device, self.precision = device, precision
        self.batch_size = self._fitting = 4 if device.type == "cpu" else 64
        self._attending = getattr(torch, fastest_precision(device) if quantised else precision)
        # In bfloat16 on a CPU, the fused attention takes twice as long as the plain products.
        self._plain = device.type == "cpu" and self._attending == torch.bfloat16
        # Threads that took turns on a GPU anyway would each hold their own share of its memory.
        self._turn: AbstractContextManager[object] = (
            nullcontext() if device.type == "cpu" else threading.Lock()
        )
        dtype, kind = (torch.float32, TrialAffine) if quantised else (self._attending, Affine)
        with explaining_full_memory(device, "the model"):
            self._model = model = FoldedModel(files, device, dtype, kind)
        self._patch, self.size = model.patch, size // model.patch * model.patch
        if quantised:
            # No picture of the user's takes part, or it would affect the others' vectors.
            self.forward(dead_leaves(_SAMPLE_PATCHES * model.patch)[None])
            for i, block in enumerate(model.blocks):
                model.blocks[i] = Block(*(cast(TrialAffine, layer).quantised() for layer in block))
        keep_freed_memory()

    @torch.inference_mode()
    def forward(
        self, pixels: Pixels, watched: list[Tensor] | None = None, merged: int | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """From (n, height, width, 3) bytes in whole patches: the class tokens (n, d), the patch
        tokens (n, patches, d), and the attention that the class token last paid to each patch.

        To `watched` is added the patches' attention to each other in the last third of the blocks.
        With `merged`, the last block gives only that many patches, each for a group of like ones.
        """
        model, leading = self._model, len(self._model.leading)
        x = self._embed(pixels)
        for depth, block in enumerate(model.blocks, 1):
            mixed = block.query_key_value(x).unflatten(2, (3, model.heads, -1))
            query, key, value = self._arranged(mixed)
            del mixed
            if depth == len(model.blocks):
                scores = (query[:, :, :1].float() * key).sum(-1)
                attention = scores.softmax(-1).mean(1)[:, leading:]
                if merged:
                    shares, attention = _merge(x[:, leading:], attention, merged)
                    x = torch.cat([x[:, :leading], shares @ x[:, leading:]], 1)
                    shared = shares[:, None].to(query.dtype) @ query[:, :, leading:]
                    query = torch.cat([query[:, :, :leading], shared], 2)
            log = watched if 3 * depth > 2 * len(model.blocks) else None
            x += block.project(self._attend(query, key, value, log).transpose(1, 2).flatten(2))
            x += block.contract(self._gate(block.expand(x)))
        x = functional.layer_norm(x, x.shape[-1:], *model.last_norm, model.epsilon)
        return x[:, 0], x[:, leading:], attention

    def _embed(self, pixels: Pixels) -> Tensor:
        model, n, patch = self._model, len(pixels), self._patch
        rows, cols = pixels.shape[1] // patch, pixels.shape[2] // patch
        patches = torch.from_numpy(pixels).to(self.device).view(n, rows, patch, cols, patch * 3)
        patches = patches.transpose(2, 3).reshape(n, rows * cols, -1)
        embedded = model.embed(patches.to(model.dtype).sub_(128).div_(128))
        return torch.cat(
            [model.leading.expand(n, -1, -1), embedded + model.positions((rows, cols))], 1
        )

    def _gate(self, hidden: Tensor) -> Tensor:
        if not self._model.gated:
            return hidden
        gate, hidden = hidden.chunk(2, -1)
        return functional.silu(gate) * hidden

    def _arranged(self, mixed: Tensor) -> Tensor:
        """Heads before tokens. The plain products need that in memory too."""
        heads = mixed.to(self._attending).permute(2, 0, 3, 1, 4)
        return heads.contiguous() if self._plain else heads

    def _attend(
        self, query: Tensor, key: Tensor, value: Tensor, watched: list[Tensor] | None
    ) -> Tensor:
        if watched is None and not self._plain:
            return functional.scaled_dot_product_attention(query, key, value, scale=1.0)
        scores = query @ key.transpose(2, 3)
        if watched is not None:
            leading = len(self._model.leading)
            watched.append(scores[:, :, leading:, leading:].float().softmax(-1).mean(1))
        if not (self._plain and self.precision == "int8"):
            return scores.softmax(-1) @ value
        softmax_rows(scores.flatten(0, 2).view(torch.uint16).numpy())
        return scores @ value

    def patch_count(self, side: int) -> int:
        return (side // self._patch) ** 2

    def survey_size(self, width: int, height: int, side: int) -> tuple[int, int]:
        """The nearest proportions in whole patches, with at most the area of a square of `side`."""
        count = self.patch_count(side)
        cols = min(max(round(math.sqrt(count * width / height)), 2), count // 2)
        return cols * self._patch, count // cols * self._patch

    @torch.inference_mode()
    def survey(self, pixels: Pixels) -> Survey:
        """One picture of a `survey_size`, alone, so that no other can affect its rounding."""
        watched: list[Tensor] = []
        with self._turn, explaining_full_memory(self.device, "one picture"):
            _, patches, focus = self.forward(pixels[None].copy(), watched)
            attention = torch.cat(watched)
            roots = attention[-_AFFINITY_BLOCKS:].sqrt()
            affinity = (roots @ roots.transpose(1, 2)).mean(0)  # Bhattacharyya's coefficient
            parts = functional.normalize(patches[0]), focus[0], attention.mean(0), affinity
            grid = pixels.shape[0] // self._patch, pixels.shape[1] // self._patch
            return Survey(grid, *(part.cpu().numpy() for part in parts))

    def encode(self, images: list[Pixels], padded: bool = True) -> Floats:
        """A unit vector for each image: the class token, which says what the picture shows, plus
        the patches that it attends to, which say how that looks.

        A batch that the device's memory cannot hold is halved, and so are all later ones.
        """
        vectors: list[Floats] = []
        with self._turn, explaining_full_memory(self.device, "one picture"):
            while len(vectors) < len(images):
                batch = images[len(vectors) : len(vectors) + self._fitting]
                # Kernels are chosen by shape, so a short batch would round unlike a full one.
                length = self._fitting if padded else len(batch)
                try:
                    vectors.extend(self._encode(batch, length))
                except RuntimeError as error:
                    if length == 1 or not is_out_of_memory(error):
                        raise
                    self._fitting = length // 2
        return np.stack(vectors)

    @torch.inference_mode()
    def _encode(self, images: list[Pixels], length: int) -> Floats:
        batch = np.zeros((length, self.size, self.size, 3), np.uint8)
        batch[: len(images)] = images
        count = self.patch_count(self.size)
        kept = max(count // 3, _FEWEST_MERGED)
        # Merging moves a vector far less than int8 does. Floats are left exact.
        merged = kept if self.precision == "int8" and kept < count else None
        summary, patches, attention = self.forward(batch, merged=merged)
        attended = (attention[:, :, None] * patches).sum(1)
        vectors = functional.normalize(summary) + functional.normalize(attended)
        return functional.normalize(vectors)[: len(images)].cpu().numpy()


def _merge(patches: Tensor, attention: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Each patch joins the likest of the `count` most attended. Gives each patch's share in each
    group (n, count, patches), and the groups' attention (n, count)."""
    directions = functional.normalize(patches, dim=2)
    leaders = directions.take_along_dim(attention.topk(count).indices[:, :, None], 1)
    groups = (directions @ leaders.transpose(1, 2)).argmax(2)
    shares = (functional.one_hot(groups, count) * attention[:, :, None]).transpose(1, 2)
    totals = shares.sum(2)
    return shares / totals[:, :, None].clamp(min=1e-30), totals
