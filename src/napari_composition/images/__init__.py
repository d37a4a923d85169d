"""The image model: axes, spacing, channels and pixels."""
