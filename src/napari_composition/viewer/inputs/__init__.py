"""One picker for each kind of input that a task can declare."""
