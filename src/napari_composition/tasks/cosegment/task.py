"""Co-segmentation by composition (Faktor and Irani 2013): its stages, and the public call."""

from concurrent.futures import Executor
from typing import Any

from ...compose.stages import AFFINITIES, RARITY, REGIONS
from ...descriptors.settings import DescriptorKind
from ...descriptors.stages import COPIES, DESCRIPTORS
from ...execution.memory import check_room
from ...execution.progress import ProgressLike
from ...formats.intake import as_collection
from ...images.hints import as_hints
from ...pipeline.settings import SettingsLike
from ...pipeline.stages import Stage, Task
from ...segmentation import scene
from . import likelihood, masks, objects, voting
from . import stages as views
from .result import Cosegmentation
from .settings import CosegmentSettings

_BYTES_A_WORKING_PIXEL = 10


def _check(inputs: Any, settings: Any) -> None:
    count = len(inputs["images"])
    size = count * settings.copies.size**2 * _BYTES_A_WORKING_PIXEL
    check_room(size, f"{count:,} images", "Split them up, or lower the setting copies.size.")


COSEGMENT = Task(
    "Co-segment",
    CosegmentSettings,
    (
        COPIES,
        DESCRIPTORS,
        RARITY,
        REGIONS,
        AFFINITIES,
        Stage(
            "soup",
            "Soup of segments",
            scene.analyse,
            ("copies", "descriptors"),
            views.show_soup,
            2,
            seeded=False,
        ),
        Stage(
            "likelihood",
            "First likelihood",
            likelihood.estimate,
            ("copies", "descriptors", "regions", "affinities", "soup", "hints"),
            views.show_likelihood,
        ),
        Stage(
            "consensus",
            "Consensus",
            voting.vote,
            ("likelihood", "hints"),
            views.show_consensus,
            0.2,
        ),
        Stage(
            "masks",
            "Masks",
            masks.cut,
            ("images", "copies", "consensus", "hints"),
            views.show_masks,
            1.5,
        ),
        Stage(
            "objects", "Objects", objects.number, ("consensus", "masks"), views.show_objects, 0.01
        ),
    ),
    Cosegmentation,
    check=_check,
)


def cosegment(
    images: Any,
    descriptors: DescriptorKind | None = None,
    hints: Any = None,
    *,
    axes: str | None = None,
    settings: SettingsLike = None,
    seed: int | None = None,
    progress: ProgressLike = None,
    executor: Executor | None = None,
) -> Cosegmentation:
    """Find the object that the images share, or the objects that recur in one image.

    Parameters
    ----------
    images
        A folder, a file, an array, a stack of arrays, or a list of those, in any mix of sizes.
    descriptors
        "hog+colour" (the default), "hog", "colour", "self-similarity" or "dinov2".
    hints
        For each image, None or an integer array of its size: 0 unknown, 1 object, 2 background.
    axes
        Those of each array or TIFF, such as "ZYX" or "TCYX", where the guess would be wrong.
    settings
        `CosegmentSettings`, a nested dict such as `{"masks": {"threshold": 0.4}}`, a settings
        file or a saved run's folder. `descriptors` and `seed` take precedence over it.
    seed
        The same seed gives the same result, on any number of threads. The default is 0.
    progress
        True for a bar in the terminal, or a function that is given each `Progress`.
    executor
        Any `concurrent.futures.Executor`, over whose workers the images are spread.
    """
    chosen = CosegmentSettings.coerce(settings, seed=seed, descriptors={"kind": descriptors})
    collection = as_collection(images, axes)
    return COSEGMENT.run(
        chosen, progress, executor, images=collection, hints=as_hints(hints, collection)
    )
