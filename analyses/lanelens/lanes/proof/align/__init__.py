"""Pairs the places of two functions, and says what must hold at each pair."""
