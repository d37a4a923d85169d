"""The cluster and similarity subcommands."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Hashable
from pathlib import Path
from typing import TYPE_CHECKING

from ..common.errors import InputError
from ..tasks.cluster.settings import ClusterSettings
from ..tasks.similarity.settings import SimilaritySettings
from .command import Command, add_descriptors_option

if TYPE_CHECKING:
    from ..formats.intake import Collection


def add_clusters_option(parser: ArgumentParser) -> None:
    text = "Short for --clusters.count."
    parser.add_argument(
        "--clusters", dest="clusters.count", type=int, default=SUPPRESS, metavar="N", help=text
    )


class ClusterCommand(Command):
    def __init__(self) -> None:
        task = "napari_composition.tasks.cluster.task:CLUSTER"
        super().__init__(ClusterSettings, task, sample="assortment")

    def add_options(self, parser: ArgumentParser) -> None:
        add_descriptors_option(parser)
        add_clusters_option(parser)


class SimilarityCommand(Command):
    def __init__(self) -> None:
        task = "napari_composition.tasks.similarity.task:SIMILARITY"
        super().__init__(SimilaritySettings, task, sample="assortment")

    def add_options(self, parser: ArgumentParser) -> None:
        add_descriptors_option(parser)
        text = "The image that the others are ranked against. The default is the first of them."
        parser.add_argument("--query", type=Path, metavar="FILE", help=text)

    def run(self, options: Namespace) -> int:
        if options.query:
            from ..formats.intake import as_collection

            if (count := len(query := as_collection(options.query, options.axes))) != 1:
                raise InputError(f"The query must be one image, but {options.query} holds {count}.")
            query[0].read()  # unlike the others, it cannot be left out
            options.images = [options.query, *options.images]
        return super().run(options)

    def extra_inputs(self, options: Namespace, images: "Collection") -> dict[str, Hashable]:
        return {"query": 0}
