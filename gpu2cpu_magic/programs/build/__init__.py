"""From source files to an executable. This runs in the user's own process."""
