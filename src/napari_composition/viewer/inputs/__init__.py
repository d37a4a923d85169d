"""The controls that choose a task's inputs."""
