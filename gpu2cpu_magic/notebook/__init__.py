"""Magics, the pass viewer and plots. Whatever is slow to import waits until it is used."""
