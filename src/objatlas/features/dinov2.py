"""DINOv2's forward pass, for inference only, with everything constant folded into its weights."""

import json
import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from objatlas.core.devices import Affine, QuantisedAffine, fastest_precision
from objatlas.core.errors import ObjatlasError, UsageError
from objatlas.core.types import Floats, Pixels, Survey
from objatlas.features.weights import ModelFiles

_PIXEL_MEAN = (0.485, 0.456, 0.406)
_PIXEL_DEVIATION = (0.229, 0.224, 0.225)
_MODEL_TYPES = ("dinov2", "dinov2_with_registers")
_AFFINITY_BLOCKS = 2
_Layer = Affine | QuantisedAffine


@dataclass(frozen=True)
class _Block:
    query_key_value: _Layer
    project: _Layer
    expand: _Layer
    contract: _Layer


class Encoder:
    """RGB pixels to unit vectors, or to a survey. One instance may serve many threads at once.

    `size` is rounded down to whole patches. Products run at `precision`; the residual stream and
    the layer norms stay in float32.
    """

    def __init__(self, files: ModelFiles, size: int, device: torch.device, precision: str) -> None:
        self.device = device
        self.precision = fastest_precision(device) if precision == "auto" else precision
        self.batch_size = 4 if device.type == "cpu" else 64
        self._dtype = torch.float32 if self.precision == "int8" else getattr(torch, self.precision)
        try:
            config = json.loads(files.config.read_bytes())
            if config["model_type"] not in _MODEL_TYPES:
                raise ObjatlasError(f"{files.name} is a {config['model_type']} model: use a DINOv2")
            # A model with a task's head keeps the encoder's weights under a prefix.
            prefix = f"{config['model_type']}."
            weights = {
                k.removeprefix(prefix): v.float() for k, v in load_file(files.weights).items()
            }
            self._heads, self._epsilon = config["num_attention_heads"], config["layer_norm_eps"]
            self._gated = config.get("use_swiglu_ffn", False)
            self._load_embeddings(weights, size)
            self._blocks = [
                self._load_block(weights, i) for i in range(config["num_hidden_layers"])
            ]
            self._last_norm = [weights[f"layernorm.{k}"].to(device) for k in ("weight", "bias")]
        except UsageError:
            raise
        except (KeyError, ValueError, SafetensorError) as error:
            raise ObjatlasError(
                f"the model files in {files.weights.parent} are damaged or not a DINOv2's "
                f"({error!r}): delete them and fetch them again"
            ) from error

    def _affine(
        self, weight: Tensor, bias: Tensor, gelu: bool = False, exact: bool = False
    ) -> _Layer:
        kind = QuantisedAffine if self.precision == "int8" and not exact else Affine
        return kind(*(t.to(self.device, self._dtype) for t in (weight, bias)), gelu=gelu)

    def _load_embeddings(self, weights: dict[str, Tensor], size: int) -> None:
        kernel = weights["embeddings.patch_embeddings.projection.weight"]
        width, self._patch = len(kernel), kernel.shape[-1]
        self.size = size // self._patch * self._patch
        # Pixels go in as byte - 128, which 16-bit floats hold exactly.
        kernel = kernel.permute(0, 2, 3, 1) / torch.tensor(_PIXEL_DEVIATION)
        shift = (kernel * (128 / 255 - torch.tensor(_PIXEL_MEAN))).sum((1, 2, 3))
        bias = weights["embeddings.patch_embeddings.projection.bias"] + shift
        self._embed = self._affine(kernel.flatten(1) * (128 / 255), bias, exact=True)

        registers = weights.get("embeddings.register_tokens", torch.empty(1, 0, width))[0]
        positions = weights["embeddings.position_embeddings"][0]
        leading = torch.cat([weights["embeddings.cls_token"][0] + positions[:1], registers])
        side = round((len(positions) - 1) ** 0.5)
        learnt, device = positions[1:].T.reshape(1, width, side, side), self.device
        smoothed = len(registers) > 0  # as each family was trained

        @lru_cache(32)
        def positions_for(grid: tuple[int, int]) -> Tensor:
            resized = functional.interpolate(learnt, grid, mode="bicubic", antialias=smoothed)
            return resized[0].flatten(1).T.contiguous().to(device)

        self._leading, self._positions = leading.to(device), positions_for

    def _load_block(self, weights: dict[str, Tensor], index: int) -> _Block:
        def linear(name: str) -> tuple[Tensor, Tensor]:
            weight = weights[f"encoder.layer.{index}.{name}.weight"]
            return weight, weights.get(
                f"encoder.layer.{index}.{name}.bias", torch.zeros(len(weight))
            )

        def after_norm(norm: str, weight: Tensor, bias: Tensor, gelu: bool = False) -> _Layer:
            gain, offset = linear(norm)
            return self._affine(weight * gain, bias + weight @ offset, gelu)

        def before_scale(scale: str, weight: Tensor, bias: Tensor) -> _Layer:
            gain = weights[f"encoder.layer.{index}.{scale}.lambda1"]
            return self._affine(weight * gain[:, None], bias * gain)

        query, key, value = (linear(f"attention.attention.{k}") for k in ("query", "key", "value"))
        temperature = (len(query[0]) / self._heads) ** 0.5
        stacked = (torch.cat([query[i] / temperature, key[i], value[i]]) for i in (0, 1))
        first, second = ("weights_in", "weights_out") if self._gated else ("fc1", "fc2")
        return _Block(
            after_norm("norm1", next(stacked), next(stacked)),
            before_scale("layer_scale1", *linear("attention.output.dense")),
            after_norm("norm2", *linear(f"mlp.{first}"), gelu=not self._gated),
            before_scale("layer_scale2", *linear(f"mlp.{second}")),
        )

    @torch.inference_mode()
    def forward(
        self, pixels: Pixels, watched: list[Tensor] | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """From (n, height, width, 3) bytes in whole patches: the class tokens (n, d), the patch
        tokens (n, patches, d), and the attention that the class token last paid to each patch.

        To `watched` is added the patches' attention to each other in the last third of the blocks.
        """
        n, patch, leading = len(pixels), self._patch, len(self._leading)
        rows, cols = pixels.shape[1] // patch, pixels.shape[2] // patch
        patches = torch.from_numpy(pixels).to(self.device).view(n, rows, patch, cols, patch * 3)
        patches = patches.transpose(2, 3).reshape(n, rows * cols, -1)
        embedded = self._embed(patches.to(self._dtype).sub_(128).div_(128))
        x = torch.cat(
            [self._leading.expand(n, -1, -1), embedded + self._positions((rows, cols))], 1
        )
        width = x.shape[-1:]
        for depth, block in enumerate(self._blocks, 1):
            mixed = block.query_key_value(functional.layer_norm(x, width, eps=self._epsilon))
            query, key, value = mixed.unflatten(2, (3, self._heads, -1)).permute(2, 0, 3, 1, 4)
            log = watched if 3 * depth > 2 * len(self._blocks) else None
            x += block.project(self._attend(query, key, value, log).transpose(1, 2).flatten(2))
            hidden = block.expand(functional.layer_norm(x, width, eps=self._epsilon))
            if self._gated:
                gate, hidden = hidden.chunk(2, -1)
                hidden = functional.silu(gate) * hidden
            x += block.contract(hidden)
        x = functional.layer_norm(x, width, self._last_norm[0], self._last_norm[1], self._epsilon)
        attention = (query[:, :, :1].float() * key).sum(-1).softmax(-1).mean(1)
        return x[:, 0], x[:, leading:], attention[:, leading:]

    def _attend(
        self, query: Tensor, key: Tensor, value: Tensor, watched: list[Tensor] | None
    ) -> Tensor:
        # In bfloat16 on a CPU, the fused kernel takes twice as long as the plain products.
        if watched is None and not (query.is_cpu and query.dtype == torch.bfloat16):
            return functional.scaled_dot_product_attention(query, key, value, scale=1.0)
        scores = query @ key.transpose(2, 3)
        if watched is not None:
            leading = len(self._leading)
            watched.append(scores[:, :, leading:, leading:].float().softmax(-1).mean(1))
        return scores.softmax(-1) @ value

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
        _, patches, focus = self.forward(pixels[None].copy(), watched)
        attention = torch.cat(watched)
        roots = attention[-_AFFINITY_BLOCKS:].sqrt()
        affinity = (roots @ roots.transpose(1, 2)).mean(0)  # Bhattacharyya's coefficient
        parts = functional.normalize(patches[0]), focus[0], attention.mean(0), affinity
        grid = pixels.shape[0] // self._patch, pixels.shape[1] // self._patch
        return Survey(grid, *(part.cpu().numpy() for part in parts))

    @torch.inference_mode()
    def encode(self, images: list[Pixels], padded: bool = True) -> Floats:
        """A unit vector for each of up to `batch_size` images: the class token, which says what
        the picture shows, plus the patches that it attends to, which say how that looks."""
        # Kernels are chosen by shape, so a short batch would round differently from a full one.
        batch = np.zeros(
            (self.batch_size if padded else len(images), self.size, self.size, 3), np.uint8
        )
        batch[: len(images)] = images
        summary, patches, attention = self.forward(batch)
        attended = (attention[:, :, None] * patches).sum(1)
        vectors = functional.normalize(summary) + functional.normalize(attended)
        return functional.normalize(vectors)[: len(images)].cpu().numpy()
