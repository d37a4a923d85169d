"""Generated fields with known objects, so that the fit sees shapes that the public sets lack."""

import cv2
import numpy as np
from scipy import ndimage

SIDE = 288
KINDS = ("round", "touching", "rods", "polygons", "rimmed", "shaded", "spots", "sparse", "large")
# What is meant, what else there is, and its size and brightness beside the first.
MIXTURES = (
    ("round", "round", 1.8, 1), ("round", "round", 0.55, 1), ("round", "round", 1, 0.35),
    ("round", "round", 1, 2.5), ("round", "rods", 1, 1), ("rods", "round", 1, 1),
    ("rimmed", "shaded", 1, 1), ("round", "polygons", 2.5, 0.7), ("shaded", "polygons", 1.8, 0.5),
    ("ragged", "round", 0.4, 1), ("ragged", "worms", 0.3, 0.5), ("round", "worms", 0.5, 1.3),
)  # fmt: skip


def outline(kind: str, radius: float, centre: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    mask, angle = np.zeros((SIDE, SIDE), np.uint8), rng.uniform(0, 2 * np.pi)
    if kind in ("worms", "rods"):
        length = round(radius * (rng.uniform(9, 15) if kind == "worms" else rng.uniform(2, 5)))
        bends = ndimage.gaussian_filter1d(rng.normal(0, 0.5, length), 2 * radius) / np.sqrt(radius)
        turns = angle + np.cumsum(bends) * (kind == "worms")
        path = centre + np.cumsum(np.column_stack([np.cos(turns), np.sin(turns)]), 0)
        return cv2.polylines(mask, [path.astype(np.int32)], False, 1, round(radius)) > 0
    around = np.linspace(0, 2 * np.pi, rng.integers(3, 7) if kind == "polygons" else 40, False)
    wobble = 1 + (0.35 if kind == "ragged" else 0.05) * np.sin(3 * around + rng.uniform(0, 7))
    stretch = rng.uniform(1, 1.3)
    corners = radius * wobble * (stretch * np.cos(around) + 1j * np.sin(around) / stretch)
    corners = corners * np.exp(1j * angle)
    path = centre + np.column_stack([corners.real, corners.imag])
    return cv2.fillPoly(mask, [path.round().astype(np.int32)], 1) > 0


def scatter(
    kind: str, radius: float, count: int, rng: np.random.Generator, taken: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The light and the labels of objects that keep clear of `taken`."""
    labels, light = np.zeros((SIDE, SIDE), np.int32), np.zeros((SIDE, SIDE))
    centres, turns = rng.uniform(0, SIDE, (count, 2)), rng.uniform(0, 2 * np.pi, count // 2)
    if kind == "touching":
        beside = 1.8 * radius * np.column_stack([np.cos(turns), np.sin(turns)])
        centres[1::2] = centres[:-1:2] + beside
    for centre in centres:
        mask = outline(kind, radius * rng.uniform(0.85, 1.15), centre, rng)
        if not mask.any() or (taken is not None and taken[mask].any()):
            continue
        if labels[mask].astype(bool).mean() > {"worms": 0, "touching": 0.2}.get(kind, 0.08):
            continue
        mask &= labels == 0
        depth = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3)[mask]
        gain = 1 if kind == "touching" else rng.uniform(0.7, 1.2)
        profile = {
            "rimmed": 1 - 0.6 * np.minimum(2 * depth / depth.max(), 1),
            "shaded": np.sqrt(depth / depth.max()),
            "ragged": np.exp(-depth / 2) + 0.25 * texture(1.5, rng)[mask],
        }
        labels[mask], light[mask] = labels.max() + 1, gain * profile.get(kind, 1)
    return light, labels


def texture(sigma: float, rng: np.random.Generator) -> np.ndarray:
    values = cv2.GaussianBlur(rng.normal(size=(SIDE, SIDE)), (0, 0), sigma)
    return values / values.std()


def photograph(light: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    light = light * (1 + rng.uniform(0, 0.2) * texture(2, rng))
    light = ndimage.gaussian_filter(light, rng.uniform(0.6, 1.3))
    light += rng.uniform(0, 0.2) * texture(40, rng)
    light += rng.uniform(0.01, 0.1) * texture(rng.uniform(0.1, 0.8), rng)
    return (rng.choice([-1, 1]) * light[..., None]).astype(np.float32)


def in_a_well(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Lit from behind, in the middle of a dark frame that is as large as the field."""
    image = np.pad(image[..., 0], SIDE // 4, mode="reflect")
    image = image * -np.sign(np.mean((image - np.median(image)) ** 3))
    rows, columns = np.abs(np.indices(image.shape) - len(image) / 2) / (SIDE / 2)
    well = ndimage.gaussian_filter(1.0 * (np.maximum(rows, columns) < 1.04), 3)
    lamp = well * np.exp(-rng.uniform(0.2, 0.8) * (rows**2 + columns**2))
    return (lamp * (rng.uniform(2, 4) + image) + rng.normal(0, 0.01, lamp.shape))[..., None]


def field(kind: str, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """An image with a channel axis, and its labels. Some have a glaring speck of dirt."""
    sizes = {"worms": (5, 9), "rods": (7, 14), "spots": (2.5, 4), "large": (25, 40)}
    radius = rng.uniform(*sizes.get(kind, (8, 20)))
    count = {"worms": 14, "sparse": 3}.get(kind, rng.integers(15, 90))
    light, labels = scatter(kind, radius, count, rng)
    if kind in ("spots", "shaded", "polygons"):
        light += rng.uniform(10, 30) * scatter("round", radius / 2, 2, rng, labels)[0]
    return photograph(light, rng), labels


def fields() -> list[tuple[np.ndarray, np.ndarray]]:
    rng = np.random.default_rng(0)
    return [field(kind, rng) for kind in KINDS * 2]


def long_fields() -> list[tuple[np.ndarray, np.ndarray]]:
    rng = np.random.default_rng(2)
    made = [field(kind, rng) for kind in ("worms", "worms", "worms", "rods") * 2]
    return made[:4] + [(in_a_well(im, rng), np.pad(labels, SIDE // 4)) for im, labels in made[4:]]


def clear_field(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Droplets or yeast in bright field: only a rim, and often a halo, tell them from the gaps."""
    radius, halo = rng.uniform(9, 20), rng.choice([0, 0, rng.uniform(0.4, 1)])
    count = round(np.exp(rng.uniform(-1, 2)) * (SIDE / radius / 3) ** 2)
    labels = scatter("round", radius, count, rng)[1]
    width, body = rng.uniform(0.06, 0.14) * radius, rng.uniform(-0.1, 0.3)
    light = np.zeros(labels.shape)
    for number in range(1, labels.max() + 1):
        inside = (labels == number).view(np.uint8)
        depth, away = (cv2.distanceTransform(at, cv2.DIST_L2, 3) for at in (inside, 1 - inside))
        rim, glow = (np.exp(-np.square((depth - away) / width - at)) for at in (1, -2.5))
        light += rng.uniform(0.8, 1.2) * (body * inside - rim + halo * glow)
    return photograph(light, rng), labels


def clear_fields() -> list[tuple[np.ndarray, np.ndarray]]:
    rng = np.random.default_rng(3)
    return [clear_field(rng) for _ in range(14)]


def faint_fields() -> list[tuple[np.ndarray, np.ndarray]]:
    """A few objects that are hardly brighter than the noise, whose own blobs are many."""
    rng, made = np.random.default_rng(4), []
    for _ in range(8):
        light, labels = scatter("round", rng.uniform(5, 9), rng.integers(2, 9), rng)
        noise = rng.normal(0, rng.uniform(0.3, 0.7), light.shape)
        image = ndimage.gaussian_filter(light, 1) + noise
        image = ndimage.gaussian_filter(image, rng.uniform(0, 0.8))
        made.append((np.float32(image[..., None]), labels))
    return made


def guided_fields() -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Fields in which only examples say what is meant: an image, its labels and the examples."""
    rng, made = np.random.default_rng(1), []
    for kind, other, zoom, gain in MIXTURES:
        radius = rng.uniform(8, 12) * (1.5 if kind == "ragged" else 1)
        light, labels = scatter(kind, radius, 45, rng)
        beneath = other == "polygons" and zoom > 1
        light += gain * scatter(other, zoom * radius, 40, rng, None if beneath else labels)[0]
        shown = rng.choice(labels.max(), rng.integers(3, 9), replace=False) + 1
        made.append((photograph(light, rng), labels, labels * np.isin(labels, shown)))
    return made
