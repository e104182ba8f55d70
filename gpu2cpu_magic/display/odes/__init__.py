"""What users hold of an ODE model: the model, its results, their pictures, and the magic."""
