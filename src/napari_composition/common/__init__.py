"""Errors, threads and small helpers that every other package uses."""
