"""The classic optimisations, which would suit a program of one thread too."""
