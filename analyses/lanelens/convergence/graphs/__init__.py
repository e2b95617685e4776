"""The graph kinds `convergence` and `threads`."""
