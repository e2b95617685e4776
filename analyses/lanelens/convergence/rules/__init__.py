"""The rules of the family `convergence`, each with its manual page."""
