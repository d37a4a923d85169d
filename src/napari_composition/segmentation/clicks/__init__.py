"""The correcting click: which pixels round it are wrong in the same way."""
