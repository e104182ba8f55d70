"""The package's version, apart from `__init__.py` so that any module can import it."""

__version__ = "0.2.0"
