"""Composition over (t, y, x) grids: codebook, search, regions, affinity and consensus."""
