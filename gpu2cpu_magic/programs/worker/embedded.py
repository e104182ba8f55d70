"""The worker's start in a native program, which has loaded Python itself. See host/embedding.cpp."""

import ctypes
import os

from .bridge import Bridge
from .main import connected, meet_parent


def connect() -> Bridge:
    """Connects the runtime, which the program has loaded already. Its constructors and `main` come next."""
    parent, lifeline = meet_parent(os.environ["GPU2CPU_SOCKETS"].split())
    return connected(ctypes.CDLL(None), parent.recv(), parent, lifeline)
