import numpy as np
import pytest
import tifffile
from PIL import Image
from skimage import data

import napari_composition as nc
from napari_composition.cli import main


def test_bits_are_saved_where_the_shared_part_is_even_if_it_is_mirrored():
    face = data.astronaut()[30:230, 130:330]
    query = np.hstack([face, data.coffee()[100:300, 200:400]])
    result = nc.similarity(query, np.hstack([data.chelsea()[:200, :200], face[:, ::-1]]))
    assert result.map.shape == query.shape[:2]
    assert result.map.sum() == pytest.approx(result.bits, rel=1e-3)
    assert result.map[:, :200].sum() > 3 * result.map[:, 200:].sum()
    assert np.median(np.abs(result.puzzle() - query.astype(int))[:, :200]) < 15


def test_the_query_is_one_image(cup_folder):
    with pytest.raises(nc.InputError, match="one image, not 4"):
        nc.similarity(cup_folder, data.coins())


def test_the_command_ranks_a_folder(tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("coffee", "chelsea", "rocket"):
        Image.fromarray(getattr(data, name)()).save(tmp_path / "in" / f"{name}.png")
    Image.fromarray(data.chelsea()[30:260, 60:400]).save(query := tmp_path / "query.png")
    out = tmp_path / "out"
    assert not main(["similarity", str(tmp_path / "in"), "--query", str(query), "--out", str(out)])
    assert (out / "ranking.csv").read_text("utf-8-sig").splitlines()[1].startswith("chelsea.png,")
    assert tifffile.imread(out / "savings.tif").shape == (230, 340)
