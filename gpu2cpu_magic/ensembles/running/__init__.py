"""Integrates an ensemble, and gathers its statistics."""
