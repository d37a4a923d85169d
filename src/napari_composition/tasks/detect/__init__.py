"""Finds a template by matching an ensemble of descriptors (the review's section 4.1)."""
