"""The subcommands. Nothing here imports Numba or Qt before a command runs."""

from .collections import ClusterCommand, SimilarityCommand
from .command import Command
from .cosegment import CosegmentCommand
from .detect import DetectCommand
from .optics import DeblurCommand, DehazeCommand, UpscaleCommand

COMMANDS: tuple[Command, ...] = (
    CosegmentCommand(),
    ClusterCommand(),
    SimilarityCommand(),
    DetectCommand(),
    DehazeCommand(),
    DeblurCommand(),
    UpscaleCommand(),
)
