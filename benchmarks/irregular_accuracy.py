"""Image AUROC and false alarms on DATA/defects, over random splits of the good tiles."""

import time
from pathlib import Path

import numpy as np
import tyro
from sklearn.metrics import roc_auc_score

import napari_composition as nc
from napari_composition.formats.intake import as_collection


def splits(data, count):
    """The defective tiles; all good ones; and each split's tests and references among those."""
    bad, good, regular = (
        as_collection(data / "defects" / name) for name in ("defective", "good", "reference")
    )
    orders = [np.random.default_rng(seed).permutation(len(good + regular)) for seed in range(count)]
    return bad, good + regular, [(at[len(regular) :], at[: len(regular)]) for at in orders]


def main(
    data: Path,
    /,
    descriptors: str | None = None,
    references: int | None = None,
    pieces: float = 1,
    count: int = 10,
):
    """`references` limits their number. `pieces` is the cost of composing from small pieces."""
    (bad, good, chosen), rows = splits(data, count), []
    for tests, regular in chosen:
        images, given = [*bad, *(good[at] for at in tests)], [good[at] for at in regular]
        start, settings = time.process_time(), {"regions": {"pieces": pieces}}
        result = nc.find_irregular(
            images, given[:references] or None, descriptors, settings=settings
        )
        seconds, is_bad = time.process_time() - start, np.arange(len(images)) < len(bad)
        failed = [(~result.passed[side]).mean() for side in (is_bad, ~is_bad)]
        rows.append([roc_auc_score(is_bad, result.scores), *failed, seconds])
    print("AUROC {:.3f}; {:.1%} of the defective and {:.1%} of the good fail; {:.1f} CPU s".format(
        *np.mean(rows, 0)
    ))  # fmt: skip
    start, applied = time.process_time(), result.apply(images[::4])
    each, change = (time.process_time() - start) * 4, applied.scores - result.scores[::4]
    print(f"Applied: scores differ by {abs(change).max():.3f}, in {each / seconds:.0%} of the time")


if __name__ == "__main__":
    tyro.cli(main)
