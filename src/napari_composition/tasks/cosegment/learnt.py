"""What a run on large objects has learnt, as far as new images need it."""

from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...descriptors.pyramid import Pyramid
from ...descriptors.settings import Descriptors
from ...pipeline.model import Model
from .lesson import Lesson

FIELD_PREFIX = "field/"  # of the arrays of Find objects' model


@dataclass(frozen=True)
class Exemplar:
    """An image of the run, from which new ones are composed. Its pictures are of half size."""

    copy: NDArray[np.uint8]  # only to explain a result
    thumbnail: NDArray[np.float32]  # to know it again
    pyramid: Pyramid
    labels: NDArray[np.uint16]  # its superpixels
    log_odds: NDArray[np.float32]  # which it votes with
    authority: float  # as a teacher, or 0
    cost: float  # of composing its object from an ordinary partner


@dataclass(frozen=True)
class Learnt:
    exemplars: list[Exemplar]
    lesson: Lesson
    words: NDArray[np.float32]
    typical_rarity: np.float32
    trust: float  # in the centre prior
    peak: float  # the usual one of the images' gains
    norms: NDArray  # the usual signs that an image has the object
    most_confidence: float
    axes: NDArray | None = None  # that guide the soup
    colours: NDArray[np.float32] | None = None  # the joint colour model

    def arrays(self) -> dict[str, NDArray]:
        arrays = _arrays_of(self, "") | _arrays_of(self.lesson, "lesson/")
        for number, each in enumerate(self.exemplars):
            arrays |= _arrays_of(each, f"{number}/")
            arrays |= {f"{number}/vectors": each.pyramid.vectors}
            arrays |= {f"{number}/shapes": each.pyramid.shapes, "mirror": each.pyramid.mirror}
            arrays |= {} if each.pyramid.turn is None else {"turn": each.pyramid.turn}
        return arrays


@lru_cache(maxsize=2)
def learnt_in(model: Model | None) -> Learnt | None:
    """None without a model, and for that of a field."""
    if model is None or field_arrays(model):
        return None
    arrays = model.arrays
    family = Descriptors(**model.settings["descriptors"]).family

    def built(kind: type, prefix: str, **parts: Any) -> Any:
        names = [at.name for at in fields(kind) if prefix + at.name in arrays]
        return kind(**{name: arrays[prefix + name][()] for name in names}, **parts)

    def exemplar(at: int) -> Exemplar:
        vectors, shapes = arrays[f"{at}/vectors"], arrays[f"{at}/shapes"]
        pyramid = Pyramid(vectors, shapes, arrays["mirror"], family, turn=arrays.get("turn"))
        return built(Exemplar, f"{at}/", pyramid=pyramid)

    try:
        exemplars = list(map(exemplar, range(sum(name.endswith("/vectors") for name in arrays))))
        return built(Learnt, "", exemplars=exemplars, lesson=built(Lesson, "lesson/"))
    except (KeyError, TypeError):
        raise InputError(
            "The applied run's model is damaged, or from another version. Make that run again."
        ) from None


def field_arrays(model: Model) -> dict[str, NDArray]:
    names = (name for name in model.arrays if name.startswith(FIELD_PREFIX))
    return {name.removeprefix(FIELD_PREFIX): model.arrays[name] for name in names}


def _arrays_of(record: Any, prefix: str) -> dict[str, NDArray]:
    plain = np.ndarray | np.number | float
    return {
        prefix + name: np.asarray(at) for name, at in vars(record).items() if isinstance(at, plain)
    }
