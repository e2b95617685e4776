"""Asks Z3. Only `solver` imports it, and only the worker imports that."""
