"""What the pass explorer shows: a kernel's steps, as data, text and HTML."""
