"""The reference interpreter: what IR means, at any stage, with no thought for speed.

Every pass and back end is tested against it.
"""

from .execution import Interpretation, interpret
from .memory import Heap

__all__ = ["Heap", "Interpretation", "interpret"]
