"""Doubtful images in the Co-segment widget."""

import numpy as np


def test_a_doubtful_image_is_named_in_the_status_line_and_reviewed_first(
    monkeypatch, request, settle
):
    flags = np.arange(4) == 2, np.zeros(4, bool)
    monkeypatch.setattr("napari_composition.tasks.cosegment.voting.find_absent", lambda *_: flags)
    widget = request.getfixturevalue("ran")
    assert f"{widget.session.result.names[2]} is doubtful" in widget.status.note.text()
    widget.tabs.setCurrentWidget(widget.review)
    settle(widget)
    assert widget.review.model.images[0] == 2
    assert widget.review.model.columns["doubtful"].tolist() == ["yes", "", "", ""]
