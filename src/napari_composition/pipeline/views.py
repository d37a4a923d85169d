"""What a stage has to show, as plain data. The viewer turns each view into one layer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from numpy.typing import NDArray

Role = Literal["", "mask", "labels"]
OBJECT_COLOUR = (0, 229, 255)  # rare in photographs and in stains
HEAT = {"colormap": "magma", "contrast_limits": (0, 1), "opacity": 0.75}
# The further colours are for objects that the user paints with labels of their own.
_BRUSH_COLOURS = ("#ffd54f", "#ff6ec7", "#76ff03", "#b388ff", "#ff8a50", "#448aff", "#f5f5f5")
MASK_COLOURS = dict(enumerate(["#{:02x}{:02x}{:02x}".format(*OBJECT_COLOUR), *_BRUSH_COLOURS], 1))


@dataclass(frozen=True)
class Planes:
    """One picture for each input image, drawn on demand and laid over that image.

    `draw(index)` may return any resolution: the viewer stretches it over the image, at `zoom`
    layer pixels to one input pixel. With `steps`, it returns that many pictures on a leading
    axis, which gets a slider. Pictures are (H, W), or (H, W, 3) with `rgb=True` in `style`.
    That of an image that `is_tiled` may be a `LazyPicture`, and that of a large one must be.
    """

    name: str
    kind: Literal["image", "labels"]
    draw: Callable[[int], NDArray]
    style: Mapping[str, Any] = field(default_factory=dict)  # napari's keywords for the layer
    visible: bool = False
    steps: int | None = None
    zoom: int = 1
    is_composite: bool = False  # in RGB, for pictures that one layer cannot hold as they are
    tip: str = ""  # how to read the layer
    role: Role = ""  # a result that the user may correct
    largest: int = 0  # of its labels, if it may be over 65,535
    # The result sets these two: `draw` as it was, and the corrections that it now lays over that.
    computed: Callable[[int], NDArray] | None = None
    corrections: tuple = ()


@dataclass(frozen=True)
class Figure:
    """A picture that lies over no input image, such as a contact sheet."""

    name: str
    draw: Callable[[], NDArray]
    style: Mapping[str, Any] = field(default_factory=dict)
    visible: bool = False
    height: float = 0.35  # against that of the images, beside which a visible figure stands
    tip: str = ""
    corrections: tuple = ()  # as in `Planes`, since it may show masks


@dataclass(frozen=True)
class Marks:
    """Points (n, 2) or vectors (n, 2, 2) in each image's pixels, with a table of n rows.

    Tracks are points with the columns "track" and "parent_track", which is 0 for none.
    """

    name: str
    kind: Literal["points", "vectors", "tracks"]
    draw: Callable[[int], tuple[NDArray, Mapping[str, NDArray]]]
    style: Mapping[str, Any] = field(default_factory=dict)
    visible: bool = False
    tip: str = ""
    corrections: tuple = ()  # as in `Planes`


View = Planes | Figure | Marks


def follows_corrections(view: View) -> bool:
    """Whether it is drawn from corrected masks or objects, without being those."""
    return isinstance(view, Figure) or view.kind == "tracks"
