"""Results as text, HTML and plots. Nothing here knows IPython."""
