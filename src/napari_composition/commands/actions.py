"""The subcommands that compare videos with each other."""

from argparse import ArgumentParser, Namespace
from collections.abc import Hashable
from pathlib import Path
from typing import TYPE_CHECKING

from ..actions import settings
from .collections import add_clusters_option
from .command import Command

if TYPE_CHECKING:
    from ..formats.intake import Collection


class ActionCommand(Command):
    """Each path is a video file, a stack, a folder of frames, or a folder of video files."""

    def run(self, options: Namespace) -> int:
        from ..formats.video_lists import listed_videos

        options.images = [
            Path(one) for path in options.images for one in listed_videos(path, "avi")
        ]
        return super().run(options)

    def may_leave_out(self, options: Namespace) -> bool:
        return False  # the first video is not like the others

    def extra_inputs(self, options: Namespace, images: "Collection") -> dict[str, Hashable]:
        from ..formats.video_lists import row_inputs

        return row_inputs(images)


class ClusterVideosCommand(ActionCommand):
    def add_options(self, parser: ArgumentParser) -> None:
        add_clusters_option(parser)

    def may_leave_out(self, options: Namespace) -> bool:
        return True


_HOME = "napari_composition.recognise.actions"
ACTION_COMMANDS = (
    ClusterVideosCommand(
        settings.ClusterVideosSettings, f"{_HOME}.cluster:CLUSTER_VIDEOS", "clips"
    ),
    ActionCommand(settings.CompareVideosSettings, f"{_HOME}.compare:COMPARE_VIDEOS", "clips"),
    ActionCommand(settings.DetectActionSettings, f"{_HOME}.detect:DETECT_ACTION", "search"),
    ActionCommand(
        settings.IrregularBehaviourSettings, f"{_HOME}.irregular:IRREGULAR_BEHAVIOUR", "crowd"
    ),
)
