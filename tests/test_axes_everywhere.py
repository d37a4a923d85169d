"""Every call reads a stack by its `axes`."""

import numpy as np
import pytest

import napari_composition as nc
from napari_composition.samples.actions import exercise

CALLS = {
    "cosegment": lambda stack, **k: nc.cosegment(stack, **k).masks,
    "cluster": lambda stack, **k: nc.cluster(stack, 2, **k).affinity,
    "similarity": lambda stack, **k: nc.similarity(stack[0], stack[1:], **k).scores,
    "detect": lambda stack, **k: nc.detect(stack[0], stack, **k).boxes,
    "find_irregular": lambda stack, **k: nc.find_irregular(stack[0], stack[1:], **k).maps,
    "segment_at": lambda stack, **k: nc.segment_at(stack, (1, 40, 60), **k).mask,
    "segment_video": lambda stack, **k: nc.segment_video(stack, **k).masks,
}
RESTORERS = {
    "denoise": lambda stack, **k: nc.denoise(stack, **k).image,
    "dehaze": lambda stack, **k: nc.dehaze(stack, **k).image,
    "deblur": lambda stack, **k: nc.deblur(stack, **k).image,
    "upscale": lambda stack, **k: nc.upscale(stack, **k).image,
    "deconvolve": lambda stack, **k: nc.deconvolve(stack, np.ones((3, 3)), **k),
}


@pytest.fixture(scope="module")
def stack(cups):
    """(Z, Y, X, C), with two channels."""
    return np.array([picture[::2, ::2, :2][:80, :100] for picture, _ in cups.values()])


@pytest.mark.parametrize("name", CALLS)
def test_channels_may_come_before_the_rows(name, stack):
    turned = CALLS[name](np.moveaxis(stack, 3, 1), axes="ZCYX")
    assert np.array_equal(turned, CALLS[name](stack))


@pytest.mark.parametrize("name", RESTORERS)
def test_a_restored_stack_has_the_axes_that_were_given(name, stack):
    def laid_out(planes):
        return np.moveaxis(planes.reshape(2, 2, *planes.shape[1:]), 4, 1)

    restored = RESTORERS[name](laid_out(stack), axes="TCZYX")
    assert np.array_equal(restored, laid_out(RESTORERS[name](stack)))


def test_actions_take_axes():
    clips = [exercise(action, 0, 30) for action in ("jump", "bow")]
    turned = nc.similarity(*(np.moveaxis(clip, 3, 1) for clip in clips), axes="TSYX")
    assert turned.bits == nc.similarity(*clips).bits
