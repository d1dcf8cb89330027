"""Which device computes, at which precision, and how matrices are multiplied there."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from objatlas.core.errors import ObjatlasError, UsageError

_CPU = torch.cpu.get_capabilities()
_HAS_ONEDNN = _CPU["architecture"] == "x86_64" and torch.backends.mkldnn.is_available()


def choose_device(name: str = "auto") -> torch.device:
    counts = {"cuda": torch.cuda.device_count, "mps": torch.mps.device_count, "cpu": lambda: 1}
    if name == "auto":
        found = (torch.device(kind) for kind, count in counts.items() if count())
        return next(device for device in found if not _fault_of(device))
    kind, _, index = name.partition(":")
    if kind not in counts or not (index or "0").isdecimal():
        raise UsageError(f"unknown device {name!r}: use auto, cpu, cuda, cuda:N or mps")
    if int(index or 0) >= counts[kind]():
        raise ObjatlasError(f"torch finds no device {name!r} here: use --device cpu")
    device = torch.device(kind, int(index)) if index else torch.device(kind)
    if fault := _fault_of(device):
        raise ObjatlasError(f"torch cannot use the device {name!r} ({fault}): use --device cpu")
    return device


def _fault_of(device: torch.device) -> str:
    """torch counts a card even if it is full, or it or its driver is too old for torch's build."""
    try:
        if device.type != "cpu":
            torch.ones(1, device=device).add_(1).item()
    except (RuntimeError, AssertionError) as error:
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return ""


def fastest_precision(device: torch.device) -> str:
    """Among floats."""
    if device.type != "cpu":
        return "float16"
    # Emulated bfloat16 is slower than float32. ONEDNN_MAX_CPU_ISA can take the instructions away.
    native = _HAS_ONEDNN and (_CPU.get("avx512_bf16") or _CPU.get("amx_bf16"))
    return "bfloat16" if native and torch.ops.mkldnn._is_mkldnn_bf16_supported() else "float32"


def runs_int8(device: torch.device) -> bool:
    return _HAS_ONEDNN and device.type == "cpu"


def gains_from_int8(device: torch.device) -> bool:
    """AMX multiplies bfloat16 so fast that there is little left to pay for the rounding."""
    tiles = _CPU.get("amx_bf16") and fastest_precision(device) == "bfloat16"
    return runs_int8(device) and bool(_CPU.get("avx2")) and not tiles


def is_out_of_memory(error: BaseException) -> bool:
    """Only torch's own CUDA allocator has a class for it; the driver, cuBLAS and MPS have words."""
    return isinstance(error, torch.OutOfMemoryError) or (
        isinstance(error, RuntimeError)
        and any(sign in str(error) for sign in ("out of memory", "_ALLOC_FAILED"))
    )


@contextmanager
def explaining_full_memory(
    device: torch.device | str, what: str, less: str = "a smaller --size or --model"
) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        raise ObjatlasError(
            f"the device {device} has too little free memory for {what}: free some, or use "
            f"{less}, or another --device"
        ) from error


def standardised(x: torch.Tensor, epsilon: float) -> torch.Tensor:
    """A layer norm with no gain or offset. An `epsilon` of zero stands for none at all."""
    return torch.nn.functional.layer_norm(x, x.shape[-1:], eps=epsilon) if epsilon else x


class Affine:
    """x @ weight.T + bias, for a weight that is used many times. x may first be `standardised`,
    and a GELU may follow.

    On x86 the weight is packed once for oneDNN, which also fuses the GELU. On AMD processors that
    doubles the float32 rate of torch's default product.
    """

    def __init__(
        self, weight: torch.Tensor, bias: torch.Tensor, *, gelu: bool = False, epsilon: float = 0.0
    ) -> None:
        self.bias, self.gelu, self.epsilon = bias.contiguous(), gelu, epsilon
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
        x = standardised(x, self.epsilon).to(self.bias.dtype)
        if self.packed:
            fused, variant = ("gelu", "none") if self.gelu else ("none", "")
            return torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, fused, [], variant)
        y = torch.nn.functional.linear(x, self.weight, self.bias)
        return torch.nn.functional.gelu(y) if self.gelu else y
