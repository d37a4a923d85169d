"""Refit a task's weights, and score the fit on groups that it has not seen.

    python benchmarks/fit.py TASK DATA [--folds N] [--write]

`fitting/TASK.py` has three functions:

- `groups(data)` gives a dict of whole classes, scenes or sequences, by name;
- `fit(groups)` gives the content of `weights.json` for a list of those;
- `score(weights, group)` gives one number.

A task whose stages are fitted in turn has `cross_validate(data, path)` instead. So have `layout`,
a part of Co-segment, and `clicks`, the correcting click. Each names its own file as `PATH`, as do
`proposals` and `proposals_at`, which weigh the segments of SAM 2, and `revision`, Co-segment's last
round with DINOv2.
"""

import json
from importlib import import_module
from importlib.resources import files
from pathlib import Path

import numpy as np
import tyro


def main(task: str, data: Path, /, folds: int = 3, write: bool = False) -> None:
    """With --write, a fit on all groups replaces the task's weights.json."""
    problem = import_module(f"fitting.{task}")
    file = (
        getattr(problem, "PATH", None) or files(f"napari_composition.tasks.{task}") / "weights.json"
    )
    path = Path(str(file))
    if hasattr(problem, "cross_validate"):
        problem.cross_validate(data, path if write else None)
        return
    groups, shipped = problem.groups(data), json.loads(path.read_text())
    names, held_out = list(groups), {}
    for fold in range(min(folds, len(names))):
        unseen = names[fold::folds]
        weights = problem.fit([groups[name] for name in names if name not in unseen])
        held_out |= {name: problem.score(weights, groups[name]) for name in unseen}

    rows = {name: (held_out[name], problem.score(shipped, groups[name])) for name in names}
    # A name such as "msrc/cow" belongs to the set "msrc".
    for family in dict.fromkeys(name.rpartition("/")[0] for name in names):
        members = [rows[name] for name in names if name.rpartition("/")[0] == family]
        rows[f"mean {family}"] = tuple(np.mean(members, 0))
    print(f"{'':32} held out   shipped")
    for name, (unseen_score, shipped_score) in rows.items():
        print(f"{name:32} {unseen_score:8.3f} {shipped_score:9.3f}")
    if write:
        path.write_text(json.dumps(problem.fit(list(groups.values())), indent=2) + "\n")


if __name__ == "__main__":
    tyro.cli(main)
