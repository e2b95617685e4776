"""Runs the analyses over one version of a file, and carries their results to the next."""
