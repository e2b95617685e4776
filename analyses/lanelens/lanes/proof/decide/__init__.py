"""Settles obligations without Z3."""
