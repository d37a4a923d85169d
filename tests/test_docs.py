"""The manual against the code."""

import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

import napari_composition as nc
from napari_composition.commands import COMMANDS
from napari_composition.pipeline.fields import stage_fields

DOCS = Path(__file__).parents[1] / "docs"
PAGES = {path.name: path.read_text(encoding="utf-8") for path in DOCS.glob("*.md")}
SECTIONS = ["Run it", "Layers", "What to turn", "When it fails", "What is saved"]

each_task = pytest.mark.parametrize("command", COMMANDS, ids=lambda one: one.settings.task)


def page_of(command):
    heading = f"# {resolve_name(command.task).title}\n"
    [name] = [name for name, text in PAGES.items() if text.startswith(heading)]
    return name, PAGES[name]


def settings_of(command):
    stages = stage_fields(command.settings)
    return {f"{stage}.{field.name}" for stage, fields in stages.items() for field in fields}


def settings_in(text):
    """What is written as `stage.name` or as --stage.name, and is no file or Python name."""
    named = re.findall(r"(?:`|--(?:no-)?)([a-z]+\.[a-z_-]+)(?=[`\s])", text)
    others = re.compile(r"nc\..*|.*\.(csv|png|tif|npy|json)")
    return {name.replace("-", "_") for name in named if not others.fullmatch(name)}


@each_task
def test_each_task_has_a_page_with_its_screenshot(command):
    name, text = page_of(command)
    picture = f"images/{command.settings.task.replace('_', '-')}.jpg"
    assert f"]({picture})" in text and (DOCS / picture).is_file()
    assert re.findall(r"^## (.*)", text, re.MULTILINE) == SECTIONS
    assert f"]({name}) | `{command.settings.task}` |" in PAGES["index.md"]


@each_task
def test_a_page_names_only_settings_that_its_task_has(command):
    named = settings_in(page_of(command)[1])
    assert named and named <= settings_of(command)


@pytest.mark.parametrize("name", ["index.md", "how-it-works.md", "benchmarks.md"])
def test_the_shared_pages_name_only_settings_that_exist(name):
    named = settings_in(PAGES[name])
    assert named and named <= set().union(*map(settings_of, COMMANDS))


def test_a_page_explains_every_layer(sample_run):
    task, result = sample_run
    command = next(one for one in COMMANDS if one.settings is task.settings)
    text = page_of(command)[1]
    table = text[text.index("## Layers") : text.index("## What to turn")]
    first_column = " ".join(re.findall(r"^\|([^|]*)", table, re.MULTILINE))
    layers = {view.name for views in result.views.values() for view in views}
    assert layers <= set(re.findall("`(.*?)`", first_column))
    assert f".{type(result).__name__}\n" in PAGES["api.md"]


def test_the_api_page_has_every_public_name():
    listed = re.findall(r"(?:^::: napari_composition|^\| `nc)\.(\w+)", PAGES["api.md"], re.M)
    assert set(nc.__all__) <= set(listed)
