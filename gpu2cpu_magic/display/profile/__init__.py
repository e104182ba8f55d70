"""How a profile is shown: as annotated source, with pictures."""
