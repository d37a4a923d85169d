"""Runs a task behind a widget, and writes a run as a script."""
