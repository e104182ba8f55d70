"""PyTorch's tensors as arguments. PyTorch is never imported here: whoever has a tensor has done that."""

import sys
from collections.abc import Sequence
from typing import Any

from ...ir.types import Struct, Type, element_of
from .dtypes import can_hold, dtype_of, is_half


def is_tensor(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def obstacle(tensor: Any, device: str = "cpu") -> str:
    """Why a kernel that runs on `device`, as PyTorch names it, cannot be given the tensor; with the cure."""
    torch = sys.modules["torch"]
    if tensor.requires_grad and torch.is_grad_enabled():
        return (
            "got a tensor that requires grad, and autograd cannot see into a kernel; launch it from a "
            "torch.autograd.Function whose backward is @once_differentiable, or pass its .detach()"
        )
    if device == "cpu" and not tensor.is_cpu:
        return f"takes a tensor in the CPU's memory, but got one on {tensor.device}; move it with .cpu()"
    if device != "cpu" and str(tensor.device) != device:
        return f'takes a tensor on {device}, but got one on {tensor.device}; move it with .to("{device}")'
    if tensor.layout is not torch.strided or tensor.is_nested:
        return "takes a dense tensor, but got a sparse or nested one; convert it with .to_dense()"
    if not tensor.is_contiguous():
        kind = "an expanded one, as a gradient often is" if 0 in tensor.stride() else "a strided one"
        return f"takes a contiguous tensor, but got {kind}; pass its .contiguous()"
    if tensor.is_neg() or tensor.is_conj() or tensor._is_zerotensor():
        return "got a tensor whose values PyTorch has not yet written to its memory; pass its .clone()"
    return ""


def exportable(tensor: Any) -> Any:
    """The same memory, in a form that NumPy can view. A float that NumPy lacks becomes its bits."""
    torch = sys.modules["torch"]
    if tensor.is_floating_point() and tensor.element_size() == 1:
        return tensor.detach().view(torch.uint8)
    return tensor.detach().view(torch.uint16) if tensor.dtype is torch.bfloat16 else tensor.detach()


def dtype_for(target: Type) -> str:
    """What to convert a tensor to, for a pointer to `target`. Empty for a struct of several types."""
    element = element_of(target)
    while isinstance(element, Struct) and element.fields and not is_half(element):
        element = element_of(next(iter(element.fields.values())).type)
    dtype = dtype_of(element)
    name = "bfloat16" if is_half(element) and dtype.kind == "u" else dtype.name
    return f"torch.{name}" if can_hold(dtype, target) else ""


def mark_changed(tensors: Sequence[Any]) -> None:
    """Tells autograd that these were written in place. It then refuses to use one that it had saved."""
    for tensor in tensors:
        sys.modules["torch"].autograd.graph.increment_version(tensor)
