"""The weights that tell a field of small objects from a picture of one large object.

Each fold leaves out whole kinds of micrograph and whole classes of photograph. Copies in other
colours, and single cells, keep the fit from taking every grey or dark picture for a field.
"""

import json

import cv2
import numpy as np
import objects_data
from cosegment_data import SETS, classes
from scipy import ndimage

from napari_composition.descriptors.settings import WorkingCopies
from napari_composition.descriptors.stages import read_rgb, working_copy
from napari_composition.formats.intake import as_collection
from napari_composition.images.pixels import resize, to_rgb8
from napari_composition.tasks.cosegment.confidence import _LENIENCY
from napari_composition.tasks.cosegment.layout import WEIGHTS_FILE, field_odds
from napari_composition.tasks.cosegment.looks import looks

from . import generated_objects
from .logit import logistic, rounded

PATH = WEIGHTS_FILE
# Sets that share a source share a fold.
FOLDS = (
    ("nuclei_fluorescence", "nuclei_mixed", "smear", "blood_cellavision"),
    ("nuclei_histology", "tissue_purple", "nuclei_dim"),
    ("particles", "blood_jtsc"),
    ("worms", "tissue_he", "nuclei_many"),
    ("nuclei_round", "nuclei_clustered", "phase_contrast", "mitochondria", "generated"),
)
RULES = ("one outline", "heap")  # too few pictures have these looks for a fit
GROUNDS = (0, 128, 255, (130, 70, 160), (235, 180, 215), (60, 140, 70))  # for cut-out objects
FIELDS_SHARE, VARIANT_SHARE = 0.35, 0.5  # of all weight; and of a plain picture's
CLOSE_SHARE = 3  # worms and blood cells have no set like them, and lie on either side of the line


def dyed(rgb, number, rng):
    """The field in turn on clipped white, in two fluorescent colours, and in some other stain."""
    grey = rgb.mean(2, keepdims=True) / 255
    signal = grey if grey.mean() > np.median(grey) else 1 - grey
    if number % 3 == 0:
        return -(signal - np.percentile(signal, 40)).clip(0).repeat(3, 2)
    if number % 3 == 1:
        first, second = rng.dirichlet([0.4] * 3, 2)
        return signal * first + ndimage.gaussian_filter(signal[::-1], 5) * second / 4
    return np.exp(-2 * signal * rng.uniform(0.2, 1, 3))


def lone_objects(call):
    """The largest object of each image, with a margin, if it is large and nearly alone there."""
    for image, truth in zip(call.images, call.truths, strict=True):
        areas = np.bincount(truth.ravel())[1:]
        box = ndimage.find_objects(truth.astype(int))[areas.argmax()]
        margin = max(side.stop - side.start for side in box) // 2
        crop = tuple(slice(max(at.start - margin, 0), at.stop + margin) for at in box)
        if margin >= 14 and np.count_nonzero(truth[crop]) < 1.5 * areas.max():
            yield image[crop]


def well(kind, rng):
    """Dark objects in a round or square well, whose rim is the strongest edge."""
    light = generated_objects.scatter(kind, rng.uniform(4, 8), rng.integers(8, 30), rng)[0]
    places = np.abs(np.indices(light.shape) / len(light) * 2 - 1)
    inside = np.linalg.norm(places, rng.choice([2, 4, 20]), 0) < rng.uniform(0.7, 1)
    lamp = ndimage.gaussian_filter(1.0 * inside, rng.uniform(1, 4))
    lamp *= np.exp(-rng.uniform(0, 1.5) * np.square(places).sum(0))
    shade = 1 - rng.uniform(0.4, 0.8) * ndimage.gaussian_filter(light, 1)
    return lamp * shade + rng.normal(0, 0.005, lamp.shape)


def heap(rng):
    """Shaded spheres that lie on each other, as in a scanning electron micrograph."""
    side, radius = generated_objects.SIDE, rng.uniform(0.045, 0.085)
    places, picture = np.indices((side, side)) / side, np.zeros((side, side))
    for depth in np.linspace(0.25, 1, round(0.5 / radius**2)):
        offsets = (places - rng.uniform(0, 1, (2, 1, 1))) / (radius * rng.uniform(0.85, 1.15))
        reach = np.square(offsets).sum(0)
        lit = depth * rng.uniform(0.8, 1) * (0.8 + 0.2 * reach**2 + 0.1 * offsets[1])
        picture = np.where(reach < 1, lit, picture * (1 - 0.4 * np.exp(-3 * abs(reach - 1))))
    return ndimage.gaussian_filter(picture, 1) + rng.normal(0, 0.02, picture.shape)


def shape(kind, rng):
    """One large, plain object."""
    centre = generated_objects.SIDE * rng.uniform(0.35, 0.65, 2)
    mask = generated_objects.outline(kind, rng.uniform(35, 95), centre, rng)
    return generated_objects.photograph(1.0 * mask, rng)


def copy_of(pixels):
    return working_copy(to_rgb8(pixels.squeeze()), WorkingCopies())


def copies_of(images):
    return [working_copy(read_rgb(item), WorkingCopies()) for item in images]


def originals(data, rng):
    """(set, class, whether they are fields, working copies, masks if there are any)."""
    for name in SETS:
        for label, images, truths in classes(data, name):
            is_field = name == "microscopy" and not label.startswith("blood")
            yield name, label, is_field, copies_of(images), truths * (name != "microscopy")
    for folder in sorted((data / "caltech20").iterdir()):
        copies = copies_of(as_collection(sorted(folder.iterdir())[:15]))
        yield "caltech20", folder.name, False, copies, []
    for label in objects_data.GUIDED:
        copies = copies_of(as_collection(data / "objects" / label / "images"))
        yield "objects", label, True, copies, []
    made = [image for image, _ in generated_objects.fields() + generated_objects.long_fields()]
    yield "generated", "generated", True, [*map(copy_of, made)], []
    wells = [well(kind, rng) for kind in ("worms", "rods", "round") * 8]
    yield "generated", "wells", True, [*map(copy_of, wells)], []
    shapes = [shape(kind, rng) for kind in ("round", "polygons", "ragged") * 8]
    yield "generated", "shapes", False, [*map(copy_of, shapes)], []


def pictures(data):
    """(set or kind of variant, class, whether they are fields, weight, working copies)."""
    rng = np.random.default_rng(0)
    for name, label, is_field, copies, truths in originals(data, rng):
        yield name, label, is_field, CLOSE_SHARE if name == "microscopy" else 1, copies
        variants = {}
        if np.ptp(copies[0], axis=2).any():
            variants["made grey"] = [cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in copies[::3]]
        if is_field:
            variants["dyed"] = [dyed(rgb, at, rng) for at, rgb in enumerate(copies[:16:2])]
        variants["cut out"] = [
            np.where(resize(truth, rgb.shape, nearest=True)[..., None], rgb, ground)
            for rgb, truth, ground in zip(copies, truths, GROUNDS, strict=False)
        ]
        for kind, made in variants.items():
            yield kind, label, is_field, VARIANT_SHARE, [*map(copy_of, made)]
    for label in ("nuclei_round", "nuclei_mixed", "particles", "tissue_purple"):
        calls = objects_data.load(data / "objects" / label)
        lone = [copy_of(crop) for call in calls for crop in lone_objects(call)]
        yield "lone objects", label, False, 1, lone[:10]
    yield "generated heaps", "heaps", True, 0, [copy_of(heap(rng)) for _ in range(20)]  # not fitted


def table(data):
    """A row for each picture: its cues, and (set, class, whether it is a field, weight)."""
    return [
        (looks(rgb), (name, label, is_field, weight / np.sqrt(len(copies))))
        for name, label, is_field, weight, copies in pictures(data)
        for rgb in copies
    ]


def cross_validate(data, path):
    rows, about = zip(*table(data), strict=True)
    cues = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    names, labels, is_field, mass = map(np.array, zip(*about, strict=True))
    mass[is_field] *= FIELDS_SHARE / mass[is_field].sum()
    mass[~is_field] *= (1 - FIELDS_SHARE) / mass[~is_field].sum()
    fold_of = {label: at % len(FOLDS) for at, label in enumerate(np.unique(labels))}
    fold_of |= {label: at for at, members in enumerate(FOLDS) for label in members}
    folds, held_out = np.array([fold_of[label] for label in labels]), np.zeros(len(rows))

    def fit(seen):
        own = {name: values[seen] for name, values in cues.items() if name not in RULES}
        return rounded(logistic([own], [is_field[seen]], [mass[seen]]))

    for fold in range(len(FOLDS)):
        held_out[folds == fold] = field_odds(fit(folds != fold), cues)[folds == fold]
    if path:
        path.write_text(json.dumps(fit(folds >= 0), indent=2) + "\n")
    shipped = field_odds(json.loads(PATH.read_text()), cues)

    print("Pictures alone: how many get the wrong layout; how many get large objects, capped")
    print(f"{'':40} count    held out     shipped")
    is_listed = np.isin(names, ("microscopy", "objects"))
    titles = np.where(is_listed, labels, names) + np.where(is_field, ", fields", ", large")
    for title in sorted(set(titles)):
        own = titles == title
        print(f"{title:40} {own.sum():5}", end="")
        for odds in (held_out[own], shipped[own]):
            wrong, is_close = (odds > 0) != is_field[own], (odds <= 0) & (odds > -_LENIENCY)
            print(f" {wrong.sum():6} {is_close.sum():4}", end="")
        print()
