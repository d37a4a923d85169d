"""What new images need of a finished run: some members of each cluster, and its signatures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ...common.lazy import Lazy
from ...common.pca import Pca
from ...descriptors.pyramid import Pyramid
from ...descriptors.stages import Copies
from ...images.pixels import resize
from ...pipeline.model import Model
from .cuts import Clustering, ridge_solution
from .signatures import Embedding, Signed, Vlad

_MOST_MEMBERS, _LEAST_A_CLUSTER = 300, 3
_THUMBNAIL = (48, 48)


@dataclass(frozen=True)
class Members:
    """A row for each remembered image."""

    labels: NDArray[np.intp]
    signatures: NDArray[np.float32]
    thumbnails: NDArray[np.uint8]
    pyramids: Sequence[Pyramid]
    neighbours: int  # how many of them a new image links to
    regression: NDArray[np.float32]  # (values, clusters): from a signature to each cluster's share

    @classmethod
    def of(cls, model: Model) -> Self:
        arrays = part_of(model.arrays, "members")

        def pyramid(at: int) -> Pyramid:
            return Pyramid(arrays[f"vectors/{at}"], arrays[f"shapes/{at}"], arrays["mirror"])

        return cls(
            arrays["labels"], arrays["signatures"], arrays["thumbnails"],
            Lazy(pyramid, len(arrays["labels"])), int(arrays["neighbours"]), arrays["regression"],
        )  # fmt: skip


def members_as_arrays(
    clustering: Clustering, signed: Signed, copies: Copies, pyramids: Sequence[Pyramid]
) -> dict[str, NDArray]:
    order, labels = copies.order, clustering.labels
    sizes = np.bincount(labels)
    # Large clusters give up members first, and each keeps some from typical to unusual.
    each = max(int(np.count_nonzero(_totals(sizes) <= _MOST_MEMBERS)), _LEAST_A_CLUSTER)
    kept = np.concatenate([
        own[np.arange(min(len(own), each)) * len(own) // min(len(own), each)]
        for own in np.split(clustering.order, sizes.cumsum()[:-1])
    ])  # fmt: skip
    regression = ridge_solution(signed.rows) @ np.eye(len(sizes))[labels[order.indices]]
    arrays = {
        "labels": labels[kept],
        "signatures": signed.rows[order.ranks[kept]],
        "thumbnails": np.array([resize(copies[index], _THUMBNAIL) for index in kept]),
        "mirror": pyramids[0].mirror,
        "neighbours": np.array(min(clustering.neighbours, len(kept), -(-each // 2))),
        "regression": regression.astype(np.float32),
    }
    for number, index in enumerate(kept):
        own = pyramids[index]
        arrays |= {f"vectors/{number}": own.vectors, f"shapes/{number}": own.shapes}
    return named("members", arrays)


def _totals(sizes: NDArray) -> NDArray:
    """How many images there are if each cluster keeps up to one, up to two, and so on."""
    return np.minimum.outer(np.arange(1, _MOST_MEMBERS + 1), sizes).sum(1)


def embeddings_as_arrays(embeddings: Sequence[Embedding]) -> dict[str, NDArray]:
    arrays = {"lengths": np.array([each.length for each in embeddings])}
    for number, each in enumerate(embeddings):
        arrays |= named(f"{number}/pca", vars(each.pca) | {"axes": each.pca.axes.astype("f2")})
        if vlad := each.vlad:
            arrays |= named(f"{number}/vlad", {"words": vlad.words, "parts": np.array(vlad.parts)})
            arrays |= named(f"{number}/vlad/pca", vars(vlad.pca))
    return named("embeddings", arrays)


def embeddings_in(model: Model) -> list[Embedding]:
    def pca(arrays: Mapping[str, NDArray]) -> Pca:
        mean, axes, variances, overall = (arrays[f"pca/{each.name}"] for each in fields(Pca))
        return Pca(mean, axes.astype(np.float32), variances, float(overall))

    def embedding(number: int, length: float) -> Embedding:
        arrays = part_of(model.arrays, f"embeddings/{number}")
        own = part_of(arrays, "vlad")
        vlad = Vlad(pca(own), own["words"], int(own["parts"])) if own else None
        return Embedding(vlad, pca(arrays), length)

    return [embedding(*each) for each in enumerate(model.arrays["embeddings/lengths"].tolist())]


def named(prefix: str, arrays: Mapping[str, NDArray]) -> dict[str, NDArray]:
    return {f"{prefix}/{name}": np.asarray(array) for name, array in arrays.items()}


def part_of(arrays: Mapping[str, NDArray], prefix: str) -> dict[str, NDArray]:
    """Undoes `named`."""
    start = f"{prefix}/"
    return {name.removeprefix(start): at for name, at in arrays.items() if name.startswith(start)}
