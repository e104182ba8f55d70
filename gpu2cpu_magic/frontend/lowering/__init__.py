"""From syntax trees to IR."""
