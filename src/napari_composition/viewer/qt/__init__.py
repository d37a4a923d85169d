"""Qt parts that know nothing of tasks."""
