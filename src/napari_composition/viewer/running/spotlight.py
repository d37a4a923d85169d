"""Leads the eye to one object: the sliders, the camera, and a ring round it."""

from typing import NamedTuple

import numpy as np
from napari.layers import Points

from ..layers import arrange
from .session import Session

_STAGE = "spotlight"
_RING = 1.6  # times the object's longer side
_SCREEN_PIXELS = (40, 300)  # the zoom changes only if the object would be smaller or larger


class Spot(NamedTuple):
    image: int
    box: tuple[slice, ...]

    @property
    def middle(self) -> list[float]:
        return [(at.start + at.stop - 1) / 2 for at in self.box]


def go_to(session: Session, spot: Spot) -> None:
    frame, viewer = session.frame, session.viewer
    if frame is None or spot.image >= len(frame.images):
        return
    frame.go_to(viewer, spot.image, round(spot.middle[0]) if frame.is_volume else None)
    ring(session, spot)
    corner, middle = frame.world(spot.image, [[at.start - 0.5 for at in spot.box], spot.middle])
    shown = [axis - viewer.dims.ndim for axis in viewer.dims.displayed]
    if min(shown) >= -frame.ndim:
        width, camera = 2 * np.abs(middle - corner)[shown].max(), viewer.scene.camera
        camera.center = tuple(middle[shown])
        camera.zoom = np.clip(camera.zoom * width, *_SCREEN_PIXELS) / width


def ring(session: Session, spot: Spot) -> None:
    """In a volume, on each plane of the object."""
    if (frame := session.frame) is None:
        return
    depths = np.mgrid[spot.box[:-2]].T if frame.is_volume else [()]
    points = np.array([(*frame.place(spot.image), *at, *spot.middle[-2:]) for at in depths])
    size = _RING * max(at.stop - at.start for at in spot.box[-2:])
    if layers := _rings(session):
        layers[0].data, layers[0].size, layers[0].visible = points, size, True
        return
    layer = Points(
        points,
        name="chosen object",
        size=size,
        face_color="transparent",
        border_color="yellow",
        border_width=0.025,
        metadata={"stage": _STAGE, "task": session.writer.task},
        **frame.geometry.keywords(),
    )
    layer.editable = False
    arrange.insert(session.viewer, layer, len(session.viewer.layers), select=False)


def turn_off(session: Session) -> None:
    """After a run, the objects have other numbers and places."""
    for layer in _rings(session):
        session.writer.remove(layer)


def _rings(session: Session) -> list[Points]:
    own = {"stage": _STAGE, "task": session.writer.task}
    return [at for at in session.viewer.layers if isinstance(at, Points) and at.metadata == own]
