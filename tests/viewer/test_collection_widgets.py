"""The Cluster and Similarity widgets."""

import numpy as np


def test_one_button_sorts_and_masks_the_sample(model, qapp, settle):
    from napari_composition.viewer.collections import ClusterWidget

    model.open_sample("napari-composition", "assortment")
    widget = ClusterWidget(model)
    widget.cosegment_button.click()
    result = settle(widget)
    assert np.bincount(result.labels).tolist() == [5] * 4
    assert np.array_equal(model.layers["masks"].data, result.masks)
    last = result.views["clusters"][0].draw()[3:-3, -603:-3]
    assert last[:150, :150].mean() > 10 * last[:150, 150:].mean()
    widget.form.controls["clusters.count"].value = 2
    assert settle(widget).labels.max() == 1


def test_the_image_on_view_becomes_the_query(model, qapp, settle, tmp_path, monkeypatch):
    from napari_composition.viewer.collections import SimilarityWidget

    model.open_sample("napari-composition", "assortment")
    widget = SimilarityWidget(model)
    model.dims.set_point(0, 7)
    widget.query_button.click()
    settle(widget)
    widget.tabs.setCurrentWidget(widget.ranking)
    result = settle(widget)
    best = widget.ranking.model.columns["image"][0]
    assert best != result.names[7] and best.split()[0] == result.names[7].split()[0]
    assert np.asarray(model.layers["bits saved"].data[7]).max() > 0
    widget.exports.script_button.click()
    settle(widget)
    monkeypatch.chdir(tmp_path)
    exec(qapp.clipboard().text(), names := {})
    assert np.array_equal(names["result"].scores, result.scores)
