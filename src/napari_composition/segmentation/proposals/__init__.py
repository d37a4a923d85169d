"""Segments that SAM 2 proposes, and the choice among them."""
