"""The passes that run neighbouring threads together, as the lanes of vectors."""
