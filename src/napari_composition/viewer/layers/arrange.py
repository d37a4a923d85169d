"""The order of the layers, and the camera."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import product
from operator import attrgetter

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Layer
from numpy.typing import NDArray


def guard_removals(viewer: ViewerModel) -> None:
    """When a layer is removed, napari 0.10 sends pending OpenGL commands to the current context.

    After any widget has repainted, that is Qt's own, and the canvas's next draw crashes.
    """
    with suppress(AttributeError):  # a viewer without a window
        canvas = attrgetter("window._qt_viewer.canvas._scene_canvas")(viewer)
        for event in (viewer.layers.events.removing, viewer.layers.events.begin_batch):
            event.connect(canvas.set_current)


def reorder(viewer: ViewerModel, layers: Sequence[Layer]) -> None:
    """Put the layers next to each other, bottom first, from where the lowest of them is."""
    lowest = min(map(viewer.layers.index, layers), default=0)
    for slot, layer in enumerate(layers, lowest):
        if (index := viewer.layers.index(layer)) != slot:
            viewer.layers.move(index, slot)


def insert(viewer: ViewerModel, layer: Layer, index: int, *, select: bool) -> None:
    """Add a layer, but never take the selection from a user who is painting or marking."""
    layers = viewer.layers
    is_at_work = getattr(layers.selection.active, "mode", "pan_zoom") != "pan_zoom"
    # napari has no public switch for this, and selecting back would end a shape half drawn.
    layers._activate_on_insert = select and not is_at_work
    try:
        with keeping_zoom(viewer):
            viewer.add_layer(layer)  # inserting lower down upsets napari's list widget
    finally:
        layers._activate_on_insert = True
    if index != len(layers) - 1:
        layers.move(len(layers) - 1, index)


def uncover(viewer: ViewerModel, image: Layer, results: Sequence[Layer]) -> None:
    """Show an image over any others that would hide it, and under its results."""
    image.visible = True
    lowest = min(map(viewer.layers.index, (image, *results)))
    covers = [
        layer
        for layer in list(viewer.layers)[lowest:]
        if isinstance(layer, Image) and layer.visible and layer.blending != "additive"
        if layer is not image and layer not in results
    ]
    reorder(viewer, [*covers, image, *results])


@contextmanager
def keeping_zoom(viewer: ViewerModel) -> Iterator[None]:
    """napari zooms out whenever a layer changes the number of its sliders."""
    camera, ndim, was_empty = viewer.scene.camera, viewer.dims.ndim, not viewer.layers
    centre, zoom = camera.center, camera.zoom
    yield
    if viewer.dims.ndim != ndim and not was_empty:
        camera.center, camera.zoom = centre, zoom


def corners_on_view(viewer: ViewerModel) -> NDArray:
    """Those of the canvas, in the viewer's coordinates. In 3D, the view has no edges."""
    camera, shown = viewer.scene.camera, list(viewer.dims.displayed)
    half = np.divide(viewer.canvas.size, 2 * camera.zoom) if len(shown) == 2 else np.zeros(3)
    corners = np.tile(np.array(viewer.dims.point, float), (2 ** len(shown), 1))
    corners[:, shown] = camera.center[-len(shown) :] + half * [*product((-1, 1), repeat=len(shown))]
    return corners


def zoom_to(viewer: ViewerModel, corners: NDArray) -> None:
    """Fit the view to points (n, 2). napari's `reset_view` takes in every layer, whole."""
    start, end = corners.min(0), corners.max(0)
    viewer.scene.camera.center = tuple((start + end) / 2)
    viewer.scene.camera.zoom = 0.95 * np.min(np.divide(viewer.canvas.size, end - start))
