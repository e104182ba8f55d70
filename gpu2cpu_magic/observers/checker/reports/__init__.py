"""Puts what the checker found into words."""
