"""Takes the picture on each task's page: the real viewer, after a run on the task's sample.

xvfb-run -a -s "-screen 0 1600x1000x24" python docs/make_screenshots.py [TASK or review ...]
"""

import sys
import time
from pathlib import Path

import napari
import numpy as np
from PIL import Image
from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QApplication
from scipy.ndimage import distance_transform_edt

from napari_composition.registry import all_settings, task_named
from napari_composition.viewer.layers.reopening import widget_for
from napari_composition.viewer.sources.layer_reading import PLUGIN

WINDOW = (1360, 820)


def wait(widget):
    """Until the run has ended, and the layers that are drawn lazily have had time to appear."""
    quiet = time.monotonic()
    while time.monotonic() - quiet < 1:
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)  # napari's old sliders
        time.sleep(0.01)
        if widget.is_busy:
            quiet = time.monotonic()


def open_tab(widget, title):
    titles = [widget.tabs.tabText(index) for index in range(widget.tabs.count())]
    widget.tabs.setCurrentIndex(titles.index(title))


def go_to(widget, index):
    widget.session.frame.go_to(widget.viewer, index)


def explain(widget, index, point):
    go_to(widget, index)
    open_tab(widget, "Explain")
    widget.explain.explain((*widget.viewer.dims.point[:-2], *point))


def innermost(mask):
    return np.unravel_index(distance_transform_edt(mask).argmax(), mask.shape)


def pose(name, widget):
    """What a user would do after the run to see its result."""
    result = widget.session.result
    match name:
        case "find_objects":
            go_to(widget, 1)
            open_tab(widget, "Table")
            wait(widget)
            middle = result.labels[1][150:250, 200:300]
            widget.table.clicked_at((1, *np.add(innermost(middle > 0), (150, 200))))
        case "review":
            open_tab(widget, "Review")
            go_to(widget, result.review_order()[-1])
            widget.review.accept()
        case "cosegment":
            explain(widget, 0, innermost(result.mask(0)))
        case "segment_video":
            middle = len(result.images) // 2
            explain(widget, middle, innermost(result.masks[middle]))
        case "cluster":
            widget.cosegment_button.click()
            open_tab(widget, "Clusters")
        case "similarity":
            go_to(widget, 0)
            open_tab(widget, "Ranking")
        case "detect":
            go_to(widget, result.indices[0])
            open_tab(widget, "Boxes")
        case "find_irregular":
            go_to(widget, result.scores.argmax())
            open_tab(widget, "Ranking")
        case "segment_at":
            go_to(widget, result.values.by_name["index"])
        case "describe_video":
            go_to(widget, 24)
        case "cluster_videos" | "compare_videos" | "irregular_behaviour" | "detect_action":
            open_tab(widget, "Results")
        case "denoise":
            widget.comparing.curtain.setValue(40)
            explain(widget, 0, (150, 205))
        case "dehaze" | "deblur" | "upscale":  # the input goes above its result
            widget.viewer.layers[0].translate = (-1.03 * result.images[0].shape[0], 0)
            widget.viewer.reset_view()


def take(name):
    task = task_named("cosegment" if name == "review" else name)
    viewer = napari.Viewer()
    viewer.window.resize(*WINDOW)
    widget = widget_for(viewer, task)
    wait(widget)  # the view is fitted to the canvas, which the dock has yet to narrow
    viewer.open_sample(PLUGIN, task.sample)
    widget.show_form(task).run_sample()
    wait(widget)
    assert widget.session.result, widget.status.note.text()
    pose(name, widget)
    wait(widget)
    picture = Image.fromarray(viewer.screenshot(canvas_only=False, flash=False)).convert("RGB")
    path = Path(__file__).parent / "images" / f"{name.replace('_', '-')}.jpg"
    picture.save(path, quality=80, optimize=True)
    print(path.name, widget.status.note.text(), flush=True)
    viewer.close()


if __name__ == "__main__":
    for name in sys.argv[1:] or [*all_settings(), "review"]:
        take(name)
