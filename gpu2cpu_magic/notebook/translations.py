"""Shows what `--emit` asked for."""

from IPython.display import display

from ..wording import sendable

LANGUAGES = {"numba": "python", "openmp": "c", "opencl": "c", "cuda": "cpp"}


def show_translation(text: str, form: str) -> None:
    """As Markdown, which each front end colours in its own theme. No run of backticks can end the fence."""
    text, fence = sendable(text), "```"
    while fence in text:
        fence += "`"
    display({"text/markdown": f"{fence}{LANGUAGES[form]}\n{text}{fence}", "text/plain": text}, raw=True)
