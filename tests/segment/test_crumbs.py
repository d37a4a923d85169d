"""A training set must not get objects of a few pixels."""

import numpy as np
from skimage import data

import napari_composition as nc
from napari_composition.images.corrections import Click
from napari_composition.images.hints import Strokes
from napari_composition.images.pixels import resize
from napari_composition.segmentation.clicks.closeup import ClickedMask
from napari_composition.segmentation.clicks.proposed import moved_by
from napari_composition.segmentation.clicks.region import with_crumbs
from napari_composition.segmentation.crumbs import tidied
from napari_composition.segmentation.proposals.sam2 import GRID


def block():
    mask = np.zeros((256, 256), bool)
    mask[50:150, 50:150] = True
    return mask


def test_crumbs_and_pinholes_go_but_small_objects_and_holes_stay():
    clean = block()
    clean[200:208, 200:208], clean[60:65, 60:65] = True, False
    rough = clean.copy()
    rough[0, 0] = rough[152:154, 90:92] = True
    rough[100, 100] = False
    assert np.array_equal(tidied(rough), clean)
    dots = np.zeros_like(clean)
    dots[np.ix_(*[np.arange(256) % 16 < 3] * 2)] = True
    assert np.array_equal(tidied(dots), dots)
    assert not tidied(np.zeros_like(clean)).any()


def test_a_crumb_that_was_painted_stays():
    mask, labels = block(), np.zeros((256, 256), np.uint8)
    mask[5, 5], mask[100, 100] = True, False
    labels[5, 5], labels[100, 100] = 1, 2
    assert np.array_equal(tidied(mask, Strokes(b"", labels)), mask)


def test_a_click_takes_along_only_the_crumbs_that_it_cuts_off():
    before, after = block(), np.zeros((256, 256), bool)
    before[5, 5] = after[5, 5] = after[50, 50] = after[149, 149] = True
    source = ClickedMask(None, before, Click((99, 99), False), [Click((149, 149), True)])
    assert np.argwhere(with_crumbs(source, after)).tolist() == [[5, 5], [149, 149]]


def test_a_proposed_region_leaves_no_sliver_along_the_old_outline():
    mask, wanted = block(), block()
    mask[90:110, 150:250] = True
    region = np.zeros(mask.shape, np.float32)
    region[92:110, 150:250] = 1
    source = ClickedMask(None, mask, Click((100, 200), False))
    after = moved_by(source, mask, resize(region, GRID) - 0.5)
    assert not after[:, 153:].any() and (after >= wanted).all()


def test_cosegment_counts_no_crumbs():
    pictures = [data.astronaut()[::2, ::2], data.chelsea(), data.coffee()[::2, ::2]]
    result = nc.cosegment(pictures, settings={"masks": {"smoothness": 0.2}})
    assert result.measurements()["area"].min() > 8
