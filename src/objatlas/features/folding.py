"""Reading a DINOv2's files into plain layers, with everything constant folded into the weights."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from objatlas.core.devices import Affine
from objatlas.core.errors import ObjatlasError
from objatlas.features.weights import ModelFiles

Layer = Callable[[Tensor], Tensor]

_PIXEL_MEAN = (0.485, 0.456, 0.406)
_PIXEL_DEVIATION = (0.229, 0.224, 0.225)
_MODEL_TYPES = ("dinov2", "dinov2_with_registers")


class Block(NamedTuple):
    """The first and the third include the layer norm before them."""

    query_key_value: Layer
    project: Layer
    expand: Layer
    contract: Layer


@contextmanager
def _reading(files: ModelFiles) -> Iterator[dict[str, Any]]:
    """Yields the configuration, and explains what goes wrong with either file."""
    try:
        config = json.loads(files.config.read_bytes())
        if config["model_type"] not in _MODEL_TYPES:
            raise ObjatlasError(f"{files.name} is a {config['model_type']} model: use a DINOv2")
        yield config
    except (KeyError, ValueError, SafetensorError) as error:
        raise ObjatlasError(
            f"the model files in {files.weights.parent} are damaged or not a DINOv2's "
            f"({error!r}): delete them and fetch them again"
        ) from error


def width_of(files: ModelFiles) -> int:
    with _reading(files) as config:
        return int(config["hidden_size"])


class FoldedModel:
    """`kind` makes the blocks' layers as `Affine` would. Pixels are always embedded by `Affine`."""

    def __init__(
        self,
        files: ModelFiles,
        device: torch.device,
        dtype: torch.dtype,
        kind: Callable[..., Layer],
    ) -> None:
        self._device, self.dtype, self._kind = device, dtype, kind
        with _reading(files) as config:
            # A model with a task's head keeps the encoder's weights under a prefix.
            prefix = f"{config['model_type']}."
            weights = {
                k.removeprefix(prefix): v.float() for k, v in load_file(files.weights).items()
            }
            self.heads = config["num_attention_heads"]
            self.epsilon = config["layer_norm_eps"] or 1e-12  # To a layer, 0 means no norm.
            self.gated = config.get("use_swiglu_ffn", False)
            self._load_embeddings(weights)
            self.blocks = [self._load_block(weights, i) for i in range(config["num_hidden_layers"])]
            self.last_norm = (
                weights["layernorm.weight"].to(device),
                weights["layernorm.bias"].to(device),
            )

    def _placed(self, *tensors: Tensor) -> list[Tensor]:
        return [tensor.to(self._device, self.dtype) for tensor in tensors]

    def _load_embeddings(self, weights: dict[str, Tensor]) -> None:
        kernel = weights["embeddings.patch_embeddings.projection.weight"]
        width, self.patch = len(kernel), kernel.shape[-1]
        # Pixels go in as byte - 128, which 16-bit floats hold exactly.
        kernel = kernel.permute(0, 2, 3, 1) / torch.tensor(_PIXEL_DEVIATION)
        shift = (kernel * (128 / 255 - torch.tensor(_PIXEL_MEAN))).sum((1, 2, 3))
        bias = weights["embeddings.patch_embeddings.projection.bias"] + shift
        self.embed = Affine(*self._placed(kernel.flatten(1) * (128 / 255), bias))

        registers = weights.get("embeddings.register_tokens", torch.empty(1, 0, width))[0]
        positions = weights["embeddings.position_embeddings"][0]
        leading = torch.cat([weights["embeddings.cls_token"][0] + positions[:1], registers])
        side = round((len(positions) - 1) ** 0.5)
        learnt, device = positions[1:].T.reshape(1, width, side, side), self._device
        smoothed = len(registers) > 0  # as each family was trained

        @lru_cache(32)
        def positions_for(grid: tuple[int, int]) -> Tensor:
            resized = functional.interpolate(learnt, grid, mode="bicubic", antialias=smoothed)
            return resized[0].flatten(1).T.contiguous().to(device)

        self.leading, self.positions = leading.to(device), positions_for

    def _load_block(self, weights: dict[str, Tensor], index: int) -> Block:
        def linear(name: str) -> tuple[Tensor, Tensor]:
            weight = weights[f"encoder.layer.{index}.{name}.weight"]
            return weight, weights.get(
                f"encoder.layer.{index}.{name}.bias", torch.zeros(len(weight))
            )

        def after_norm(norm: str, weight: Tensor, bias: Tensor, gelu: bool = False) -> Layer:
            gain, offset = linear(norm)
            folded = self._placed(weight * gain, bias + weight @ offset)
            return self._kind(*folded, gelu=gelu, epsilon=self.epsilon)

        def before_scale(scale: str, weight: Tensor, bias: Tensor) -> Layer:
            gain = weights[f"encoder.layer.{index}.{scale}.lambda1"]
            return self._kind(*self._placed(weight * gain[:, None], bias * gain))

        query, key, value = (linear(f"attention.attention.{k}") for k in ("query", "key", "value"))
        temperature = (len(query[0]) / self.heads) ** 0.5
        stacked = (torch.cat([query[i] / temperature, key[i], value[i]]) for i in (0, 1))
        first, second = ("weights_in", "weights_out") if self.gated else ("fc1", "fc2")
        return Block(
            after_norm("norm1", next(stacked), next(stacked)),
            before_scale("layer_scale1", *linear("attention.output.dense")),
            after_norm("norm2", *linear(f"mlp.{first}"), gelu=not self.gated),
            before_scale("layer_scale2", *linear(f"mlp.{second}")),
        )
