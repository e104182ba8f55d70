"""Device code as the user wrote it, which travels beside its IR, for NVRTC.

It stands apart from the front end, so that a process which only runs kernels need not import that.
"""

from dataclasses import dataclass, field

from ..diagnostics import Source


@dataclass(frozen=True, slots=True)
class DeviceText:
    """A module's device code as text, and what it declares.

    `kernels` and `variables` are those that can be named with no template arguments. The `managed` variables
    stand apart, as NVRTC will not take their addresses.

    If it `depends_on_compiler`, NVRTC may read other code than our front end did, as under
    `#if __CUDA_ARCH__ >= 900`. Our IR then does not tell what a kernel does on a GPU.
    """

    text: str = ""
    kernels: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    fuses: bool = True
    own_names: frozenset[str] = frozenset()
    managed: tuple[str, ...] = ()
    sources: tuple[Source, ...] = field(default=(), compare=False)
    depends_on_compiler: bool = False
