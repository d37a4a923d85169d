"""The subcommands. Nothing here imports Numba or Qt before a command runs."""

from .actions import ACTION_COMMANDS
from .collections import ClusterCommand, SimilarityCommand
from .command import Command
from .cosegment import CosegmentCommand
from .detect import DetectCommand
from .irregular import IrregularCommand
from .optics import DeblurCommand, DehazeCommand, UpscaleCommand
from .segment_at import SegmentAtCommand
from .video import DescribeVideoCommand, SegmentVideoCommand

COMMANDS: tuple[Command, ...] = (
    CosegmentCommand(),
    SegmentVideoCommand(),
    DescribeVideoCommand(),
    ClusterCommand(),
    SimilarityCommand(),
    DetectCommand(),
    IrregularCommand(),
    SegmentAtCommand(),
    *ACTION_COMMANDS,
    DehazeCommand(),
    DeblurCommand(),
    UpscaleCommand(),
)
