"""Exercises that check themselves, for the lessons in notebooks/ and for your own.

`grading.py` decides whether an exercise is solved, and `feedback.py` shows the learner why.
"""

from .grading import grade

__all__ = ["grade"]
