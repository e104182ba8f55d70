"""Rewrites a function, so that more of its loops can be analysed."""
