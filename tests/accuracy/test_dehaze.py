import numpy as np
import pytest
from skimage import data
from skimage.metrics import peak_signal_noise_ratio as psnr

import napari_composition as nc
from napari_composition.samples.degraded import FOG_AIRLIGHT, foggy_motorcycle

CLEAR, FOGGY = data.stereo_motorcycle()[0][::2, ::2], foggy_motorcycle()[::2, ::2]


@pytest.mark.parametrize(
    ("channels", "error", "floor"),
    [(slice(3), 0.05, 20.5), (1, 0.05, 20.5)],
    ids=["colour", "grey"],
)
def test_fog_without_a_sky_is_removed_and_its_colour_found(channels, error, floor):
    result = nc.dehaze(FOGGY[..., channels])
    assert np.linalg.norm(result.airlight - FOG_AIRLIGHT[channels]) < error
    assert psnr(CLEAR[..., channels], result.image) > floor
    assert result.transmission.shape == FOGGY.shape[:2]
