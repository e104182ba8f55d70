"""Starts a program and watches over it. This runs in the user's own process."""
