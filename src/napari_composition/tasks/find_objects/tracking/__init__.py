"""Follows the objects of a time-lapse from frame to frame."""
