"""One row for each intrinsic, under its full name."""
