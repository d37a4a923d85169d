"""What a task declares: its settings, inputs, stages, layers and outputs."""
