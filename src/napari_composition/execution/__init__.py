"""Spreading work over threads and machines, within memory, with progress and resuming."""
