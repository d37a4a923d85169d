"""Turns views into napari layers."""
