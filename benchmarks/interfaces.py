"""Times every task through Python, its widget and its command, as a Markdown table.

    xvfb-run -a python benchmarks/interfaces.py [--tasks ...] [--sizes ...] [--columns ...]

Each interface runs in a process of its own, on two cores unless the column says one.

  python         The call, once the kernels are loaded.
  widget         From Run until the result is drawn, when its layers exist.
  layers         The same for the run that first adds the layers.
  hidden         That run until its hidden layers, which follow the result, are there too.
  command        The whole process, with start-up and saving.
  first          The first call with no compiled kernels, on the first of the sizes.
  one            The call on one core, for the last of the sizes.
  first-widget,  Like `first`, through the other interfaces. They compile the same kernels
  first-command  again, so they are left out unless asked for.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import interface_inputs as make
import psutil

import napari_composition as nc
from napari_composition.pipeline.values import Key

SIZES = ("small", "large")
HEADINGS = {
    "python": "Python",
    "widget": "Widget",
    "layers": "Widget, new layers",
    "hidden": "With hidden layers",
    "command": "Command",
    "first": "First call",
    "one": "One core",
    "first-widget": "First run, widget",
    "first-command": "First run, command",
}
AGAINST_PYTHON = ("widget", "layers", "one")
POINT = (120, 160)
REPEAT_SECONDS = 1.0  # quick runs are repeated for this long, and give their median


class Case(NamedTuple):
    title: str
    write: Callable
    small: tuple[int, ...]  # files, frames if they are videos, height and width
    large: tuple[int, ...]
    call: Callable


# fmt: off
CASES = {
    "find_objects": Case("Find objects", make.micrographs, (2, 300, 400), (6, 900, 1200),
                         lambda files: nc.find_objects(files)),
    "cosegment": Case("Co-segment", make.photographs, (6, 300, 400), (60, 480, 640),
                      lambda files: nc.cosegment(files)),
    "cluster": Case("Cluster", make.assorted, (9, 240, 320), (60, 360, 480),
                    lambda files: nc.cluster(files)),
    "similarity": Case("Similarity", make.assorted, (6, 240, 320), (150, 360, 480),
                       lambda files: nc.similarity(files[0], files[1:])),
    "detect": Case("Detect", make.photographs, (2, 240, 320), (16, 360, 480),
                   lambda files: nc.detect(template_beside(files), files)),
    "find_irregular": Case("Find irregularities", make.photographs, (1, 300, 400), (90, 480, 640),
                           lambda files: nc.find_irregular(files)),
    "segment_at": Case("Segment at a point", make.photographs, (1, 300, 400), (1, 3000, 4000),
                       lambda files: nc.segment_at(files, POINT)),
    "denoise": Case("Denoise", make.noisy, (1, 240, 320), (1, 900, 1200),
                    lambda files: nc.denoise(files)),
    "dehaze": Case("Dehaze", make.hazy, (1, 300, 400), (3, 3000, 4000),
                   lambda files: nc.dehaze(files)),
    "deblur": Case("Deblur", make.blurred, (1, 240, 320), (1, 900, 1200),
                   lambda files: nc.deblur(files)),
    "upscale": Case("Upscale", make.photographs, (1, 150, 200), (1, 480, 640),
                    lambda files: nc.upscale(files)),
    "segment_video": Case("Segment video", make.videos, (1, 16, 180, 240), (1, 80, 360, 480),
                          lambda files: nc.segment_video(files[0])),
    "describe_video": Case("Describe video", make.videos, (1, 32, 120, 160), (1, 900, 360, 480),
                           lambda files: nc.describe_video(files[0])),
    "cluster_videos": Case("Cluster videos", make.videos, (4, 32, 96, 128), (10, 64, 180, 240),
                           lambda files: nc.cluster(files)),
    "compare_videos": Case("Compare videos", make.videos, (3, 32, 96, 128), (10, 64, 180, 240),
                           lambda files: nc.similarity(files[0], files[1:])),
    "detect_action": Case("Detect an action", make.action_and_video,
                          (2, 64, 96, 128), (2, 300, 180, 240), lambda files: nc.detect(*files)),
    "irregular_behaviour": Case("Find irregular behaviour", make.videos,
                                (2, 32, 96, 128), (4, 120, 180, 240),
                                lambda files: nc.find_irregular(files[:1], files[1:])),
}
# fmt: on


def template_beside(files):
    return files[0].parent.with_name("template.png")


def seconds(action, clock):
    start = clock()
    action()
    return clock() - start


def typical(measure):
    times = [measure()]
    while sum(times) < REPEAT_SECONDS:
        times.append(measure())
    return median(times)


def through_python(task, inputs, clock):
    calls = {size: partial(CASES[task].call, files) for size, files in inputs.items()}
    first = next(iter(inputs))
    yield "first", first, seconds(calls[first], clock)
    for size, call in calls.items():
        yield "python", size, typical(partial(seconds, call, clock))


def prepare(widget, task, files, wait):
    """Give the widget the inputs of the Python call, as a user would."""
    widget.picker.choose_paths(files)
    if task == "detect":
        widget.pickers[Key("template")].give("template", template_beside(files))
    if task == "segment_at":
        clicker = widget.pickers[Key("click")]
        clicker.start_button.click()
        while clicker.layer is None:
            wait(0.05)
        clicker.layer.add(POINT)
        widget.cancel()


def through_widget(task, inputs, clock):
    import napari
    from qtpy.QtCore import QEventLoop, QTimer

    from napari_composition.pipeline.runner import Runner
    from napari_composition.registry import task_named
    from napari_composition.viewer.layers.reopening import widget_for

    viewer, loop = napari.Viewer(), QEventLoop()
    widget = widget_for(viewer, task_named(task)).pages[task]

    def wait(duration):
        QTimer.singleShot(round(duration * 1000), loop.quit)
        loop.exec()

    def run():
        widget.session.runner = Runner(widget.task)  # forgets the stages
        widget.run()
        if loop.exec():
            raise SystemExit(widget.status.note.text())
        loop.processEvents()

    def settle():
        while widget.is_busy:
            wait(0.01)

    def rerun():
        settle()
        wait(0.05)
        return seconds(run, clock)

    widget.session.finished.connect(loop.quit)
    widget.session.failed.connect(lambda _: loop.exit(1))
    for column, size in [("first-widget", next(iter(inputs))), *(("layers", s) for s in inputs)]:
        viewer.layers.clear()
        prepare(widget, task, inputs[size], wait)
        wait(0.2)
        settle()
        yield column, size, (taken := seconds(run, clock))
        if column == "layers":
            yield "hidden", size, taken + seconds(settle, clock)
            yield "widget", size, typical(rerun)
    viewer.close()


class Bench:
    """Each task has its own cache of kernels, which starts empty."""

    def __init__(self, task, folder, options):
        self.task, self.folder, self.options = task, folder, options
        self.times = {}
        make.template(folder / "template.png")
        for size in options.sizes:
            (folder / size).mkdir()
            CASES[task].write(folder / size, *getattr(CASES[task], size))

    def start(self, *arguments, cache, cores=2):
        environment = {**os.environ, "NUMBA_NUM_THREADS": str(cores)}
        if cache:
            environment["NUMBA_CACHE_DIR"] = str(self.folder / cache)
        own = psutil.Process()
        allowed = own.cpu_affinity()
        own.cpu_affinity(allowed[:cores])  # the child inherits it
        done = subprocess.run(
            [sys.executable, *map(str, arguments)], env=environment, capture_output=True, text=True
        )
        own.cpu_affinity(allowed)
        if done.returncode:
            raise SystemExit(f"{self.task} failed:\n{done.stderr}")
        return done.stdout

    def child(self, interface, **how):
        options = ["--tasks", self.task, "--sizes", *self.options.sizes]
        options += ["--child", interface, self.folder, *["--cpu"] * self.options.cpu]
        output = self.start(__file__, *options, **how)
        return {(column, size): value for column, size, value in json.loads(output)}

    def command(self, size, cache):
        files = sorted((self.folder / size).iterdir())
        extras = {
            "detect": ["--template", template_beside(files)],
            "segment_at": ["--point", *POINT],
        }
        arguments = [self.task, *files, *extras.get(self.task, ())]
        arguments += ["--out", tempfile.mkdtemp(dir=self.folder)]
        clock = (lambda: sum(os.times()[2:4])) if self.options.cpu else time.perf_counter
        start = partial(self.start, "-m", "napari_composition", *arguments, cache=cache)
        return seconds(start, clock)

    def measure(self):
        columns, sizes, times = set(self.options.columns), self.options.sizes, self.times
        cache = "kernels" if "first" in columns else None
        times |= self.child("python", cache=cache)  # also leaves the cache warm
        if columns & {"widget", "layers", "hidden"}:
            times |= self.child("widget", cache=cache)
        if "command" in columns:
            times |= {("command", size): self.command(size, cache) for size in sizes}
        if "one" in columns:
            times["one", sizes[-1]] = self.child("python", cache=cache, cores=1)[
                "python", sizes[-1]
            ]
        if "first-widget" in columns:
            key = "first-widget", sizes[0]
            times[key] = self.child("widget", cache="widget kernels")[key]
        if "first-command" in columns:
            times["first-command", sizes[0]] = self.command(sizes[0], "command kernels")

    def cell(self, column, size):
        if (value := self.times.get((column, size))) is None:
            return ""
        ratio = f" ({value / self.times['python', size]:.2f}x)" if column in AGAINST_PYTHON else ""
        return f"{value:.2f}{ratio}"

    def rows(self):
        for size in self.options.sizes:
            count, *frames, height, width = getattr(CASES[self.task], size)
            length = f"{frames[0]} frames of " if frames else ""
            cells = [self.cell(column, size) for column in self.options.columns]
            yield [CASES[self.task].title, f"{count} x {length}{height} x {width}", *cells]


def print_row(cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--tasks", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--columns", nargs="+", choices=HEADINGS, default=list(HEADINGS)[:-2])
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine.")
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        interface, folder = options.child
        inputs = {size: sorted(Path(folder, size).iterdir()) for size in options.sizes}
        through = {"python": through_python, "widget": through_widget}[interface]
        clock = time.process_time if options.cpu else time.perf_counter
        print(json.dumps(list(through(options.tasks[0], inputs, clock))))
        return
    print(f"{'CPU seconds' if options.cpu else 'Seconds'}, and multiples of the Python call.\n")
    print_row(["Task", "Input", *(HEADINGS[column] for column in options.columns)])
    print_row(["---", "---", *["---:"] * len(options.columns)])
    for task in options.tasks:
        with tempfile.TemporaryDirectory() as folder:
            bench = Bench(task, Path(folder), options)
            bench.measure()
            for row in bench.rows():
                print_row(row)


if __name__ == "__main__":
    main()
