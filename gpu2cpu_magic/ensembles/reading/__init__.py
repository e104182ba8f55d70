"""From a model's text or SBML to its equations.

Start at `sources.py`, which chooses a reader. `text.py` reads our own notation. For SBML, `sbml_file.py` has
libSBML parse the file, `sbml.py` turns its species, reactions and rules into equations, and `mathml.py`
turns their mathematics into expressions.
"""
