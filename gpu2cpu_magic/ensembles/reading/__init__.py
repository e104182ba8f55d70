"""From a model's text or SBML to its equations."""
