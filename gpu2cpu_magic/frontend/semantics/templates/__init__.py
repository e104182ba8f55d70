"""Templates: deduction, partial ordering and instantiation."""
