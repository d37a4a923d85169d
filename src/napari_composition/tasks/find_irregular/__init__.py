"""Finds what cannot be composed from references, or from the rest of its own image."""
