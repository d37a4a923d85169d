"""A good segment at a point (Bagon, Boiman and Irani 2008): the task, and the public call."""

from typing import Any, Unpack

from ...descriptors.settings import DescriptorKind
from ...pipeline.corrections import CORRECTIONS
from ...pipeline.inputs import IMAGES
from ...pipeline.outputs import ImageFiles, PictureFile, TableFile
from ...pipeline.runner import Options, call
from ...pipeline.task import Task
from ...pipeline.values import Key
from ...segmentation.settings import ProposalKind
from .inputs import CLICK, FURTHER
from .result import Segment
from .settings import SAMPLE_POINT, SegmentAtSettings
from .stages import CANDIDATES, COPIES, DESCRIPTORS, LIKELIHOOD, MASKS, PROPOSALS, REGIONS, SOUP

SEGMENT_AT = Task(
    "Segment at a point",
    SegmentAtSettings,
    (COPIES, DESCRIPTORS, REGIONS, SOUP, PROPOSALS, CANDIDATES, LIKELIHOOD, MASKS),
    Segment,
    outputs=(
        ImageFiles("masks", Segment._mask_of, ".png", layer="masks", role="mask"),
        PictureFile("overview.png", Segment._overview),
        TableFile("measurements.csv", Segment._measurements),
    ),
    sample="cups",
    sample_inputs=lambda: {CLICK: SAMPLE_POINT},
)


def segment_at(
    image: Any,
    point: Any,
    descriptors: DescriptorKind | None = None,
    *,
    proposals: ProposalKind | None = None,
    clicks: Any = None,
    corrections: Any = None,
    **options: Unpack[Options],
) -> Segment:
    """Find the segment at a point that is easy to compose from itself, and hard from the rest.

    Parameters
    ----------
    image
        An array or a file. A stack, a list or a folder works too.
    point
        (row, column), best near the object's middle. Among several images, (image, row, column).
    descriptors
        One of the kinds that `cosegment` takes.
    proposals
        "sam2" adds the segments of SAM 2 to the soup. It is downloaded on first use.
    clicks
        Further clicks on that image, each as ((row, column), True) to add something to the mask,
        or with False to take it away.
    corrections
        As `cosegment` takes them.
    **options
        `axes`, `settings`, `seed`, `progress` and `executor`, as for every task.
    """
    given: dict[Key, Any] = {IMAGES: image, CLICK: point, FURTHER: clicks, CORRECTIONS: corrections}
    return call(
        SEGMENT_AT, given, options, descriptors={"kind": descriptors}, proposals={"kind": proposals}
    )
