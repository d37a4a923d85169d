"""Counts and measures cells, nuclei and particles, by composition at full resolution."""
