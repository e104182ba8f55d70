"""Sequential C in a notebook: the `%%c2gpu` cell, its verdicts, and the report of a call."""
