"""The parts of a widget."""
