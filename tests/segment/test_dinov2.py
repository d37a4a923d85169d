"""With the real model, which is downloaded on first use. CI may not skip these."""

import os
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytest
from skimage import data

import napari_composition as nc
from napari_composition import samples
from napari_composition.descriptors import dinov2, networks
from napari_composition.descriptors.settings import Descriptors
from napari_composition.execution.job import Job

needs_extra = pytest.mark.skipif(
    not find_spec("transformers") and os.environ.get("CI") != "true",
    reason="the dinov2 extra is not installed",
)


@needs_extra
def test_the_real_model_finds_the_cups_by_name_and_from_a_folder(jaccard):
    from huggingface_hub import snapshot_download

    images, truth = zip(*list(samples.cup_scenes().values())[:4], strict=True)
    result = nc.cosegment(images, "dinov2")
    assert jaccard(result.masks, truth).min() > 0.85
    folder = snapshot_download(result.settings.descriptors.model, allow_patterns="config.json")
    local = nc.cosegment(images, "dinov2", settings={"descriptors": {"model": folder}})
    assert all(map(np.array_equal, local.masks, result.masks))


@needs_extra
def test_foreign_photographs_are_emptied_also_by_an_applied_run():
    own = [picture for picture, _ in samples.cup_scenes().values()]
    foreign = [data.chelsea()[::2, ::2], data.rocket()[::2, ::2]]
    result = nc.cosegment([*own[:5], foreign[0]], "dinov2", settings={"copies": {"size": 128}})
    assert [mask.any() for mask in result.masks] == [True] * 5 + [False]
    assert [mask.any() for mask in result.apply([own[5], foreign[1]]).masks] == [True, False]


@needs_extra
def test_the_number_of_threads_changes_no_descriptor(cups):
    pictures = [picture for picture, _ in cups.values()]
    dinov2._load.cache_clear()  # so that the threads also meet in its first call
    with dinov2.Dinov2(Descriptors().model, "cpu").loaded(Job()) as network:
        with ThreadPoolExecutor(len(pictures)) as pool:
            together = list(pool.map(network, pictures, [5440] * len(pictures)))
        alone = [network(picture, 5440) for picture in pictures]
    for one, other in zip(together, alone, strict=True):
        assert np.array_equal(one.vectors, other.vectors)
        assert np.array_equal(one.salience, other.salience)


@needs_extra
def test_the_class_tokens_attention_is_the_models_own():
    import torch
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = Dinov2Config(**sizes, initializer_range=0.4, attn_implementation="eager")
    model, rgb = Dinov2Model(config).eval(), np.random.default_rng(0).integers(0, 255, (28, 42, 3))
    with torch.inference_mode():
        own = model(networks.as_batch(model, rgb.astype(np.uint8)), output_attentions=True)
        _, attention = dinov2._forward(model, rgb.astype(np.uint8), 6)
    np.testing.assert_allclose(attention.ravel(), own.attentions[-1][0, :, 0, 1:].mean(0), 1e-3)


@needs_extra
def test_a_folder_without_a_model_is_named(scenes, tmp_path):
    with pytest.raises(nc.InputError, match="Cannot load a model from"):
        nc.cosegment(
            scenes.background(), "dinov2", settings={"descriptors": {"model": str(tmp_path)}}
        )


def test_without_the_extra_the_message_says_how_to_install_it(scenes, monkeypatch):
    monkeypatch.setattr(networks, "find_spec", lambda _: None)
    with pytest.raises(nc.InputError, match="pip install"):
        nc.cosegment(scenes.background(), "dinov2")


@needs_extra
def test_the_real_model_detects_finds_faults_and_segments_at_a_point(cups):
    picture, cup = next(iter(cups.values()))
    small = {"copies": {"size": 128}}
    mask = nc.segment_at(picture, np.argwhere(cup).mean(0), "dinov2", settings=small).mask
    assert (mask & cup).sum() > 0.7 * (mask | cup).sum()

    few = {"candidates": {"judged": 3}}
    plain, judged = (
        nc.detect(picture[60:120, 120:190], picture, kind, settings=few)
        for kind in (None, "dinov2")
    )
    np.testing.assert_allclose(judged.boxes[0], (60, 120, 120, 190), atol=4)
    assert judged.scores[0] != plain.scores[0]

    walls = samples.load("walls")
    scores = nc.find_irregular(walls[2:], walls[3], "dinov2", settings=small).scores
    assert scores[0] > 1.5 * scores[1]
