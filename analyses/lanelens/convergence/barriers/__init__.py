"""Barriers that not all threads reach, and masks that name the wrong lanes."""
