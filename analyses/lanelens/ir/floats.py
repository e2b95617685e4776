"""Floating-point literals (LangRef, "Simple Constants")."""

import struct

from lanelens.ir.types import FloatType

_FRACTION_BITS = {"half": 10, "bfloat": 7, "float": 23}
_OWN_FORMAT = {"H": "half", "R": "bfloat", "K": "x86_fp80", "L": "fp128", "M": "ppc_fp128"}


def literal_bits(token: str, of: FloatType) -> int | None:
    """The encoding of a literal, or None if LLVM would not give it this type."""
    if token[2:3] in _OWN_FORMAT:
        if _OWN_FORMAT[token[2]] != of.name:
            return None
        bits = int(token[3:], 16) & ((1 << of.bits) - 1)
        # The 128-bit formats are written with their low word first.
        return (bits >> 64 | bits << 64) & ((1 << 128) - 1) if of.bits == 128 else bits
    if token.startswith("0x"):
        double = int(token, 16) & ((1 << 64) - 1)
    else:
        double = int.from_bytes(struct.pack(">d", float(token)))
    if of.name == "double":
        return double
    return _narrow(double, of) if of.name in _FRACTION_BITS else None


def _narrow(double: int, to: FloatType) -> int | None:
    """Works on the bits, since a conversion by the processor would quiet a signalling NaN."""
    fraction_bits = _FRACTION_BITS[to.name]
    all_ones = (1 << (to.bits - 1 - fraction_bits)) - 1
    sign = double >> 63 << (to.bits - 1)
    exponent, fraction = double >> 52 & 0x7FF, double & ((1 << 52) - 1)
    dropped = 52 - fraction_bits
    if exponent == 0:
        return None if fraction else sign
    if exponent == 0x7FF:
        exponent = all_ones
    else:
        exponent += (all_ones >> 1) - 1023
        if exponent >= all_ones:
            return None
        if exponent <= 0:
            exponent, fraction, dropped = 0, fraction | 1 << 52, dropped + 1 - exponent
    if fraction & ((1 << dropped) - 1):
        return None
    return sign | exponent << fraction_bits | fraction >> dropped
