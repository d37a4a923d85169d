"""The space-time descriptors of one video."""
