"""Clustering by composition (the review's section 6)."""
