"""The subcommands. Nothing here imports Numba or Qt before a command runs."""
