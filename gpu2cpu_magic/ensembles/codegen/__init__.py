"""From a model's equations to CUDA."""
