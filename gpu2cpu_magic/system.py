"""What the host's C++ compiler takes for granted on this computer. Device code must agree with it."""

import platform
import sys

from .ir.types import I8, U8

IS_MAC = sys.platform == "darwin"
PROCESSOR = platform.machine().lower().replace("arm64", "aarch64")

# Linux on Arm, POWER and RISC-V has an unsigned `char`. Apple's Arm computers follow x86.
PLAIN_CHAR = I8 if IS_MAC or PROCESSOR == "x86_64" else U8

EVERYWHERE = {
    **dict.fromkeys(("__LP64__", "_LP64"), 1),
    "__CHAR_BIT__": 8,
    "__SIZEOF_INT__": 4,
    **dict.fromkeys(("__SIZEOF_LONG__", "__SIZEOF_POINTER__", "__SIZEOF_SIZE_T__"), 8),
    **dict.fromkeys(("__BYTE_ORDER__", "__ORDER_LITTLE_ENDIAN__"), 1234),
    "__ORDER_BIG_ENDIAN__": 4321,
}
ON_LINUX = ("__linux__", "__linux", "__gnu_linux__", "__unix__", "__unix", "__ELF__")
ON_MAC = ("__APPLE__", "__MACH__")


def predefined_macros() -> dict[str, int]:
    """The macros by which code tells systems and processors apart.

    Host code and device code must take the same branch of an `#if`.
    """
    names = [*(ON_MAC if IS_MAC else ON_LINUX), f"__{PROCESSOR}__"]
    if PROCESSOR == "x86_64":
        names += ["__x86_64", "__amd64__", "__amd64"]
    if PROCESSOR == "aarch64" and IS_MAC:
        names += ["__arm64__", "__arm64"]
    if PLAIN_CHAR is U8:
        names.append("__CHAR_UNSIGNED__")
    return EVERYWHERE | dict.fromkeys(names, 1)
