"""Which device computes, at which precision, and how matrices are multiplied there."""

import torch

from objatlas.core.errors import ObjatlasError, UsageError

_CPU = torch.cpu.get_capabilities()
_HAS_ONEDNN = _CPU["architecture"] == "x86_64" and torch.backends.mkldnn.is_available()


def choose_device(name: str = "auto") -> torch.device:
    counts = {"cuda": torch.cuda.device_count, "mps": torch.mps.device_count, "cpu": lambda: 1}
    if name == "auto":
        return torch.device(next(kind for kind, count in counts.items() if count()))
    kind, _, index = name.partition(":")
    if kind not in counts or not (index or "0").isdecimal():
        raise UsageError(f"unknown device {name!r}: use auto, cpu, cuda, cuda:N or mps")
    if int(index or 0) >= counts[kind]():
        raise ObjatlasError(f"torch finds no device {name!r} here: use --device cpu")
    return torch.device(kind, int(index)) if index else torch.device(kind)


def fastest_precision(device: torch.device) -> str:
    if device.type != "cpu":
        return "float16"
    # Emulated bfloat16 is slower than float32.
    return "bfloat16" if _CPU.get("avx512_bf16") or _CPU.get("amx_bf16") else "float32"


def gains_from_int8(device: torch.device) -> bool:
    """Whether int8 is the only way to be faster than float32 there."""
    return _HAS_ONEDNN and bool(_CPU.get("avx2")) and fastest_precision(device) == "float32"


class Affine:
    """x @ weight.T + bias, optionally followed by GELU, for a weight that is used many times.

    On x86 the weight is packed once for oneDNN, which also fuses the GELU. On AMD processors that
    doubles the float32 rate of torch's default product.
    """

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor, *, gelu: bool = False) -> None:
        self.bias, self.gelu = bias.contiguous(), gelu
        self.packed = (
            _HAS_ONEDNN
            and weight.is_cpu
            and weight.dtype in (torch.float32, getattr(torch, fastest_precision(weight.device)))
        )
        weight = weight.contiguous()
        self.weight = (
            torch.ops.mkldnn._reorder_linear_weight(weight, 512) if self.packed else weight
        )

    def __call__(self, x: torch.Tensor) -> torch.Tensor:
        x = x.to(self.bias.dtype)
        if self.packed:
            fused, variant = ("gelu", "none") if self.gelu else ("none", "")
            return torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, fused, [], variant)
        y = torch.nn.functional.linear(x, self.weight, self.bias)
        return torch.nn.functional.gelu(y) if self.gelu else y


class QuantisedAffine:
    """Like `Affine`, through 8-bit products on an x86 processor. It takes and gives float32.

    Every row of the weight and of the input has its own scale: with one for all, a transformer's
    few huge values would flatten the rest.
    """

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor, *, gelu: bool = False) -> None:
        if not (_HAS_ONEDNN and weight.is_cpu):
            raise UsageError(
                "int8 runs on x86 processors only: use another --precision or --device"
            )
        self.bias, self.gelu = bias, gelu
        # AVX2 adds pairs of products in 16 bits, which only 7-bit weights cannot overflow.
        self.steps = weight.abs().amax(1).clamp(min=1e-12) / 63
        self.zeros = torch.zeros(len(weight), dtype=torch.int64)
        levels = (weight / self.steps[:, None]).round().to(torch.int8).contiguous()
        self.weight = torch.ops.onednn.qlinear_prepack(levels, [512, weight.shape[1]])

    def __call__(self, x: torch.Tensor) -> torch.Tensor:
        step = torch.maximum(x.amax(-1, True), -x.amin(-1, True)).clamp_(min=1e-12) / 127
        levels = torch.addcmul(torch.tensor(128.5), x, 1 / step).int().to(torch.uint8)
        weight = self.weight, self.steps, self.zeros
        y = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 128, *weight, None, 1.0, 0, x.dtype, "none", [], ""
        )
        torch.addcmul(self.bias, y, step, out=y)
        return torch.ops.aten.gelu_(y) if self.gelu else y
