"""What the benchmarks of DINOv2 and SAM 2 share: a cache of their encoders, and distractors."""

import hashlib
import os
import pickle
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import cosegment_data
import numpy as np

from napari_composition.descriptors.networks import Network
from napari_composition.descriptors.stages import read_rgb
from napari_composition.formats.intake import as_collection
from napari_composition.images.pixels import resize

SETS = ("msrc", "pascal_voc", "distractors")
_JOINED = 18  # images a class


def cached():
    """Within this, the encoders' output is kept in the folder that the variable CACHE names."""
    run, folder = Network.run, Path(os.getenv("CACHE", ""))

    def remember(network, work, *arguments):
        if not isinstance(picture := arguments[0], np.ndarray):
            return run(network, work, *arguments)
        about = repr((network.name, picture.shape, arguments[1:])).encode()
        path = folder / hashlib.sha1(about + picture.tobytes()).hexdigest()
        if not path.exists():
            folder.mkdir(parents=True, exist_ok=True)
            path.write_bytes(pickle.dumps(run(network, work, *arguments)))
        return pickle.loads(path.read_bytes())

    return patch.object(Network, "run", remember) if folder.name else nullcontext()


def classes(data, name):
    """As in `cosegment_data`. "joined0", "joined1" and so on are distractors made from PASCAL."""
    if name.startswith("joined"):
        return joined(data, int(name.removeprefix("joined")))
    return cosegment_data.classes(data, name)


def joined(data, seed):
    """Each image is joined, on a random side, to one of another class, which is background."""
    rng = np.random.default_rng(seed)
    found = [
        (label, list(map(read_rgb, images)), truths)
        for label, images, truths in cosegment_data.classes(data, "pascal_voc")
    ]
    for label, images, truths in found:
        own = {rgb.tobytes() for rgb in images}  # one that shows two kinds is in both classes
        others = [[rgb for rgb in of if rgb.tobytes() not in own] for _, of, _ in found]
        others, pictures, masks = list(filter(None, others)), [], []
        for at in rng.permutation(len(images))[:_JOINED]:
            kind = others[rng.integers(len(others))]
            rgb, other = images[at], kind[rng.integers(len(kind))]
            axis, order = rng.integers(2), rng.choice([1, -1])
            zoom = rgb.shape[1 - axis] / other.shape[1 - axis]
            other = resize(other, tuple(round(zoom * side) for side in other.shape[:2]))
            pictures.append(np.concatenate([rgb, other][::order], axis))
            blank = np.zeros(other.shape[:2], bool)
            masks.append(np.concatenate([truths[at], blank][::order], axis))
        yield label, as_collection(pictures), masks
