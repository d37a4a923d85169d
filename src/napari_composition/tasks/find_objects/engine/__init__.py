"""The algorithms of Find objects, on arrays with two or three spatial axes."""
