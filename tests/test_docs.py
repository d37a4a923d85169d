"""The manual against the code."""

import re
from pathlib import Path

import pytest

import napari_composition as nc
from napari_composition.pipeline.fields import stage_fields
from napari_composition.registry import all_settings, task_named

DOCS = Path(__file__).parents[1] / "docs"
PAGES = {path.name: path.read_text(encoding="utf-8") for path in DOCS.glob("*.md")}
SECTIONS = ["Run it", "Layers", "What to turn", "When it fails", "What is saved"]

TASKS = [task_named(name) for name in all_settings()]
each_task = pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)


def page_of(task):
    heading = f"# {task.title}\n"
    [name] = [name for name, text in PAGES.items() if text.startswith(heading)]
    return name, PAGES[name]


def settings_of(task):
    stages = stage_fields(task.settings)
    return {f"{stage}.{field.name}" for stage, fields in stages.items() for field in fields}


def settings_in(text, members=()):
    """What is written as `stage.name` or as --stage.name, and is no file, Python name or member."""
    named = re.findall(r"(?:`|--(?:no-)?)([a-z]+\.[a-z_-]+)(?=[`\s])", text)
    others = re.compile(r"nc\..*|.*\.(csv|png|tif|npy|npz|json|py)")
    of_results = {f"{name}.{member}" for name in ("result", "found") for member in members}
    return {name.replace("-", "_") for name in named if not others.fullmatch(name)} - of_results


@each_task
def test_each_task_has_a_page_with_its_screenshot(task):
    name, text = page_of(task)
    picture = f"images/{task.name.replace('_', '-')}.jpg"
    assert f"]({picture})" in text and (DOCS / picture).is_file()
    assert re.findall(r"^## (.*)", text, re.MULTILINE) == SECTIONS
    assert f"]({name}) | `{task.name}` |" in PAGES["index.md"]


@each_task
def test_a_page_names_only_settings_that_its_task_has(task):
    named = settings_in(page_of(task)[1], dir(task.result))
    assert named and named <= settings_of(task)


@pytest.mark.parametrize("name", ["index.md", "how-it-works.md", "benchmarks.md"])
def test_the_shared_pages_name_only_settings_that_exist(name):
    named = settings_in(PAGES[name])
    assert named and named <= set().union(*map(settings_of, TASKS))


def test_a_page_explains_every_layer(sample_run):
    task, result = sample_run
    text = page_of(task)[1]
    table = text[text.index("## Layers") : text.index("## What to turn")]
    first_column = " ".join(re.findall(r"^\|([^|]*)", table, re.MULTILINE))
    layers = {view.name for views in result.views.values() for view in views}
    assert layers <= set(re.findall("`(.*?)`", first_column))
    assert f".{type(result).__name__}\n" in PAGES["api.md"]


def test_the_api_page_has_every_public_name():
    listed = re.findall(r"(?:^::: napari_composition|^\| `nc)\.(\w+)", PAGES["api.md"], re.M)
    assert set(nc.__all__) <= set(listed)


def test_every_stage_has_a_layer_that_says_how_to_read_it(sample_run):
    task, result = sample_run
    listed = {stage.name for stage in task.stages} & stage_fields(task.settings).keys()
    bare = {name for name in listed if not result.views[name]}
    assert bare <= {"tracks", "tiles", "proposals"}  # only with a time-lapse, a region or SAM 2
    assert all(view.tip for views in result.views.values() for view in views)
