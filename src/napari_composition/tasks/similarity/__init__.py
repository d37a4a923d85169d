"""Similarity by composition (the review's section 5)."""
