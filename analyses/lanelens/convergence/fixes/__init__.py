"""Code actions: repairs for the token rules, and token inference for a whole function."""
