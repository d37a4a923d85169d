"""Installing the plugin must not change how other data opens in napari."""

from pathlib import Path

import numpy as np
import zarr
from napari.components import ViewerModel
from npe2 import PluginManager
from PIL import Image

SAVED = Path(__file__).parents[1] / "saved_runs" / "format-1"


def test_only_the_settings_of_a_run_come_to_our_reader(tmp_path):
    PluginManager.instance().discover()
    (folder := tmp_path / "images").mkdir()
    Image.new("L", (20, 20)).save(folder / "a.png")
    zarr.save_array(tmp_path / "b.zarr", np.ones((20, 20)))
    readers = {folder: "napari", tmp_path / "b.zarr": "napari"}
    for path, reader in (readers | {SAVED / "settings.json": "napari-composition"}).items():
        assert ViewerModel().open(path, plugin=None)[0].source.reader_plugin == reader
