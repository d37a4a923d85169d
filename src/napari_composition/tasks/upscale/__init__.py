"""Blind super-resolution (Michaeli and Irani 2013)."""
