"""Terms, interned by a normal form, so that two values match when they are one object."""
