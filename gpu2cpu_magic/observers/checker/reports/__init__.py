"""Puts what the checker found into words.

One mistake often leaves many findings, of several kinds. `findings.py` asks each of the other files for its
reports, and drops those that only follow from another. `grouping.py` has what they share, and `fixes.py`
suggests how to fix a race.
"""
