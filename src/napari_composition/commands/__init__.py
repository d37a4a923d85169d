"""The subcommands. Nothing here imports Numba or Qt before a command runs."""

from .command import Command
from .cosegment import CosegmentCommand

COMMANDS: tuple[Command, ...] = (CosegmentCommand(),)
