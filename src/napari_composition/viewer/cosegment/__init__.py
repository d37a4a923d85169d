"""The Co-segment widget, and the panels that only it has."""
