"""The subcommands. Nothing here imports Numba or Qt before a command runs."""

from .command import Command
from .cosegment import CosegmentCommand
from .optics import DeblurCommand, DehazeCommand, UpscaleCommand

COMMANDS: tuple[Command, ...] = (
    CosegmentCommand(),
    DehazeCommand(),
    DeblurCommand(),
    UpscaleCommand(),
)
