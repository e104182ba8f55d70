"""One file for each pass. `pipeline.py` puts them in order."""
