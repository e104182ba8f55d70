"""The error that every command may give."""


class UsageError(Exception):
    """A mistake on the command line. It is shown as one line, and the exit status is 2."""
