"""From tokens to syntax trees: the outline of a file, and the parser."""
