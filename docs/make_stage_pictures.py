"""Draws the pictures of how-it-works.md, from the Cups sample."""

from pathlib import Path

import numpy as np
from napari.utils.colormaps import ensure_colormap
from PIL import Image

import napari_composition as nc
from napari_composition import samples
from napari_composition.images.pixels import resize
from napari_composition.pipeline.contact_sheet import outlined
from napari_composition.pipeline.views import Planes

SHAPE, SHOWN = (180, 240), (0, 1, 2)


def picture(view, index, rgb):
    plane = view.draw(index)[-1] if view.steps else view.draw(index)
    plane, rgb = resize(plane, SHAPE, nearest=True), resize(rgb, SHAPE)
    if view.name == "masks":
        return outlined(rgb, plane > 0)
    if view.kind == "labels":
        tints = np.random.default_rng(0).uniform(40, 255, (plane.max() + 1, 3))[plane]
        return np.where(plane[..., None] > 0, 0.7 * tints + 0.3 * rgb, rgb // 3)
    if plane.ndim == 3:
        return plane
    shades = np.interp(plane.ravel(), view.style["contrast_limits"], (0, 1))
    return ensure_colormap(view.style["colormap"]).map(shades)[:, :3].reshape(*SHAPE, 3) * 255


def save(name, tiles):
    path = Path(__file__).parent / "images" / f"stage-{name.replace(' ', '-')}.jpg"
    Image.fromarray(np.hstack(tiles).astype(np.uint8)).save(path, quality=85)


if __name__ == "__main__":
    result = nc.cosegment(samples.load("cups"))
    copies = result.values.by_name["copies"]
    save("copies", [resize(copies[index], SHAPE) for index in SHOWN])
    for view in (view for views in result.views.values() for view in views):
        if isinstance(view, Planes) and view.name != "instances":
            save(view.name, [picture(view, index, copies[index]) for index in SHOWN])
