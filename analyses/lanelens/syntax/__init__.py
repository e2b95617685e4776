"""Unreadable text, and names that are undefined or repeated."""
