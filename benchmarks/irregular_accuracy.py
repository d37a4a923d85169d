"""Image AUROC on DATA/defects, good against defective, and the CPU time."""

import time
from pathlib import Path

import numpy as np
import tyro
from sklearn.metrics import roc_auc_score

from napari_composition.formats.intake import as_collection
from napari_composition.tasks.find_irregular.task import find_irregular


def main(
    data: Path,
    /,
    descriptors: str | None = None,
    references: int | None = None,
    pieces: float = 1,
    seed: int = 0,
):
    """`references` limits their number. `pieces` is the cost of composing from small pieces."""
    good, bad, regular = (
        as_collection(data / "defects" / name) for name in ("good", "defective", "reference")
    )
    start, settings = time.process_time(), {"regions": {"pieces": pieces}}
    result = find_irregular(
        good + bad, regular[:references] or None, descriptors, settings=settings, seed=seed
    )
    seconds, is_bad = time.process_time() - start, np.arange(len(good + bad)) >= len(good)
    flagged = np.array([mask.any() for mask in result.masks])
    print(f"AUROC {roc_auc_score(is_bad, result.scores):.3f} in {seconds:.1f} CPU s")
    print(f"Flagged {flagged[is_bad].sum()} of {len(bad)} defective images")
    print(f"and {flagged[~is_bad].sum()} of {len(good)} good ones")


if __name__ == "__main__":
    tyro.cli(main)
