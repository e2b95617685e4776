"""Runs one side over one region, on terms."""
