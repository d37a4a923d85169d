"""How quickly the Co-segment widget answers, in a real viewer.

    python benchmarks/widget_refresh.py [FOLDER]

Without a folder it uses 32 collages like the built-in sample. It needs a display, such as Xvfb.
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import napari
import numpy as np
from qtpy.QtCore import QEventLoop, QTimer

import napari_composition as nc
from napari_composition import samples
from napari_composition.formats.files import write_image
from napari_composition.pipeline.runner import Runner
from napari_composition.viewer import widgets

REPEATS = 5
TUNED = {"masks.threshold": 0.5, "masks.smoothness": 1.0, "consensus.strength": 1.0}


def seconds_until(signal, action):
    loop = QEventLoop()
    signal.connect(loop.quit)
    start = time.perf_counter()
    action()
    loop.exec()
    return time.perf_counter() - start


def pause(seconds):
    timer = QTimer()
    seconds_until(timer.timeout, lambda: timer.start(round(seconds * 1000)))


def python_call(folder):
    start = time.perf_counter()
    nc.cosegment(folder)
    return time.perf_counter() - start


def full_run(widget):
    """Its time from an empty cache, and the longest wait of Qt's event loop meanwhile."""
    widget.session.runner = Runner(widget.task)
    beats, heart = [time.perf_counter()], QTimer()
    heart.timeout.connect(lambda: beats.append(time.perf_counter()))
    heart.start(10)
    taken = seconds_until(widget.session.finished, widget.run)
    while widget.is_busy:  # hidden layers follow the result
        pause(0.05)
    return taken, np.diff(beats).max()


def refresh(widget, name, value):
    """From changing a setting until the image on view has its new mask."""
    control = widget.form.controls[name]
    taken = seconds_until(widget.session.previewed, lambda: setattr(control, "value", value))
    while widget.is_busy:
        pause(0.05)
    pause(0.2)
    return taken


def cancel(widget, after):
    """From pressing Cancel until the layers are back and the worker is free."""
    widget.session.runner = Runner(widget.task)
    widget.run()
    pause(after)
    done = QTimer()

    def press():
        widget.cancel()
        widget.session.worker.submit(lambda: 0, done.start, print)

    return seconds_until(done.timeout, press)


def main(folder):
    python_call(folder)  # compiles, or loads the compiled code
    viewer = napari.Viewer()
    widget = widgets.cosegment(viewer)
    viewer.window.add_dock_widget(widget)
    widget.picker.choose_paths([folder])
    pause(1)
    first, stall = full_run(widget)
    pairs = [(python_call(folder), full_run(widget)[0]) for _ in range(REPEATS)]
    call, full = map(median, zip(*pairs, strict=True))
    print(f"{len(widget.session.result.images)} images; medians of {REPEATS}")
    print(f"Python call                    {call:6.2f} s")
    print(f"widget, layers exist           {full:6.2f} s  {full / call:.2f} x the call")
    print(f"widget, adding layers (once)   {first:6.2f} s  {first / call:.2f} x the call")
    print(f"longest stall in that run      {stall:6.2f} s")
    for name, start in TUNED.items():
        taken = median(refresh(widget, name, start + 0.02 * (n + 1)) for n in range(REPEATS))
        print(f"refresh, {name:21} {taken:6.2f} s  {taken / full:.3f} of a full run")
    slowest = max(cancel(widget, full * share) for share in (0.1, 0.3, 0.5, 0.7))
    print(f"cancel, slowest of 4           {slowest:6.2f} s")
    viewer.close()


if __name__ == "__main__":
    if len(sys.argv) > 1:
        main(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            for seed in range(4):
                for name, (picture, _) in samples.cup_scenes(seed).items():
                    write_image(Path(scratch, f"{name} {seed}.png"), picture)
            main(Path(scratch))
