"""For each task, how its weights are fitted and scored. See fit.py."""
