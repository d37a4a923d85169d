"""Results, saving them, and opening them again."""
