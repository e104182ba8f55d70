"""The passes that make loads, stores and their guards fewer or cheaper."""
