"""Blind dehazing (Bahat and Irani 2016)."""
