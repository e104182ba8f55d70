"""Arguments that are on the GPU already: PyTorch's tensors, and arrays with CUDA's array interface."""

from typing import Any, NamedTuple

import numpy as np

from ..arguments import tensors


class GpuArray(NamedTuple):
    """An array on the GPU.

    `likeness` is an empty array of the same type on the host, which goes through the usual checks for it.
    """

    address: int
    likeness: Any


def on_the_gpu(value: Any, number: int) -> GpuArray | None:
    """The value as an array on a GPU, or None. A ValueError says why the GPU of that number cannot use it."""
    if tensors.is_tensor(value):
        return _from_tensor(value, number) if value.is_cuda else None
    interface = getattr(value, "__cuda_array_interface__", None)
    return _from_interface(interface) if interface else None


def _from_tensor(tensor: Any, number: int) -> GpuArray:
    if problem := tensors.obstacle(tensor, f"cuda:{number}"):
        raise ValueError(problem)
    return GpuArray(tensor.data_ptr(), tensor.new_empty(0, device="cpu"))


def _from_interface(interface: dict[str, Any]) -> GpuArray:
    is_record = interface["typestr"][1] == "V" and "descr" in interface
    likeness = np.empty(0, interface["descr" if is_record else "typestr"])
    step = likeness.itemsize
    for size, stride in reversed(list(zip(interface["shape"], interface.get("strides") or (), strict=False))):
        if size > 1 and stride != step:
            raise ValueError("takes a contiguous array in C order, but got a strided one")
        step *= size
    address, is_read_only = interface["data"]
    likeness.flags.writeable = not is_read_only
    return GpuArray(address, likeness)
