"""The widgets that compare videos, each on its sample."""

import numpy as np
import pytest


@pytest.fixture
def table(model, qapp, settle, tmp_path, monkeypatch):
    """Runs a widget, checks that its script gives the same table, and returns that."""

    def run(name, sample):
        from napari_composition.viewer import actions

        model.open_sample("napari-composition", sample)
        widget = getattr(actions, name)(model)
        widget.run()
        assert settle(widget), widget.status.note.text()
        widget.tabs.setCurrentWidget(widget.table)
        widget.exports.script_button.click()
        settle(widget)
        monkeypatch.chdir(tmp_path)
        exec(qapp.clipboard().text(), names := {})
        np.testing.assert_equal(widget.tabulate(names["result"])[0], widget.table.model.columns)
        return widget.table.model.columns, widget.session.result

    return run


def test_clips_of_one_action_share_a_cluster(table):
    columns, _ = table("ClusterVideosWidget", "clips")
    clusters = dict(zip(columns["video"], columns["cluster"], strict=True))
    assert clusters["jump 1"] == clusters["jump 2"] != clusters["bow 1"] == clusters["bow 2"]


def test_the_same_action_ranks_first_and_the_query_is_on_view(table, model):
    assert table("CompareVideosWidget", "clips")[0]["video"][0] == "wave one arm 2"
    assert model.dims.current_step[0] == 24


def test_the_jump_is_found_in_the_lower_left_tile(table):
    top, left, bottom, right = table("DetectActionWidget", "search")[1].boxes[0]
    assert (top + bottom) / 2 > 96 and (left + right) / 2 < 128


def test_only_the_first_video_is_examined(table):
    columns, result = table("IrregularBehaviourWidget", "clips")
    assert list(columns["video"]) == ["wave one arm 1"] and result.maps[0].shape == (48, 96, 128)
