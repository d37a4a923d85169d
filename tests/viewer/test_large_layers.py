"""Paintable layers over inputs that are too large for one array."""

import copy

import numpy as np
import pytest
from PIL import Image

from napari_composition.pipeline.inputs import HINTS
from napari_composition.viewer.layers import sparse

KEYS = [
    ...,
    1,
    (1, 2),
    (-1, 0, 4, -2),
    np.s_[:, 1:3, 2:5, ::2],
    np.s_[0:1, 2, 3],
    np.s_[..., 1],
    np.s_[1, :0],
    np.s_[:, :, [1, 4], [0, 5]],
    ([0, 1, 1], [2, 0, 2], [4, 4, 0], [5, 1, 3]),
]


@pytest.fixture(autouse=True)
def everything_is_large(monkeypatch):
    monkeypatch.setattr(sparse, "LARGEST_ARRAY_BYTES", 0)


@pytest.mark.parametrize("key", KEYS)
def test_it_reads_and_writes_like_an_array(key):
    original = np.random.default_rng(0).integers(9, size=(2, 3, 5, 6), dtype=np.uint8)
    stack = sparse.SparseStack(original.shape, np.uint8, original.reshape(6, 5, 6).__getitem__)
    np.testing.assert_array_equal(stack[key], original[key], strict=True)
    expected, twin = original.copy(), copy.deepcopy(stack)
    stack[key] = expected[key] = original[key] + 10
    np.testing.assert_array_equal(stack, expected)
    np.testing.assert_array_equal(twin, original)
    assert bool(stack.changed()) == (original[key].size > 0)


def test_painting_takes_one_plane_and_survives_a_rerun(ran, settle, tmp_path):
    layer, result = ran.viewer.layers["masks"], ran.session.result
    assert np.asarray(layer.data).sum() == sum(map(np.sum, result.masks))
    layer.fill((1, 5, 5), 3)
    layer.undo()
    ran.form.controls["masks.smoothness"].value = 2
    settle(ran)
    assert ran.viewer.layers["masks"] is layer

    layer.paint((2, 5, 5), 1)
    assert list(layer.data.written) == [2]
    ran.exports.export(tmp_path / "out")
    settle(ran)
    with Image.open(tmp_path / "out" / "masks" / result.names[2]) as mask:
        assert mask.getpixel((5, 5)) == 255
    ran.form.controls["masks.smoothness"].value = 3
    settle(ran)
    assert ran.viewer.layers["masks"] is layer and layer.data[2, 5, 5] == 1


def test_hints_take_one_plane(ran, settle):
    ran.pickers[HINTS].add_button.click()
    ran.pickers[HINTS].layer.paint((1, 10, 10), 1)
    assert settle(ran).masks[1][10, 10]
    assert list(ran.pickers[HINTS].layer.data.written) == [1]
