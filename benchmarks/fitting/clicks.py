"""The network of the correcting click. It needs PyTorch.

A first network learns from first clicks, and then plays on, which gives the later clicks. That is
done for each half of the classes apart, and each half scores the weights of the other. The shipped
weights are fitted on both.
"""

import json
from dataclasses import dataclass, fields, replace
from importlib.resources import files

import cv2
import numpy as np
import objects_data
import torch
from cosegment_data import classes, jaccards
from reviewer import next_click
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

import napari_composition as nc
from napari_composition.descriptors.stages import read_rgb
from napari_composition.images.pixels import to_rgb8
from napari_composition.segmentation.clicks import network
from napari_composition.segmentation.clicks.closeup import ClickedMask, CloseUp, shrunk
from napari_composition.segmentation.clicks.cues import ClickCues, click_cues
from napari_composition.segmentation.clicks.region import mask_from

PATH = files(network.__package__) / "weights.json"
SETS = ("msrc", "pascal_voc")
_WIDTH, _BATCH, _RATE, _DECAY = 24, 8, 0.01, 0.1
_FIRST_EPOCHS, _EPOCHS = 2, 5
_GOOD_ENOUGH, _JACCARD_STEP = 0.92, 0.07
_OBJECTS_A_SET, _SHAPES = 25, 120


@dataclass
class Game:
    """One image, as far as it has been corrected."""

    rgb: np.ndarray
    mask: np.ndarray
    truth: np.ndarray
    clicks_left: int
    sloppiness: float  # the share of clicks that miss the error's middle
    likelihood: np.ndarray | None = None
    object_width: float | None = None
    earlier: tuple = ()
    guessed: np.ndarray | None = None


@dataclass
class Lesson:
    cues: ClickCues
    wrong: np.ndarray  # the share of each row's free pixels
    shared: float  # the areas of the mask's intersection and union with the truth
    union: float
    is_inside: bool


def photographs(data):
    """By class, each image's pixels, computed mask, likelihood and true mask."""
    found = {}
    for name in SETS:
        for label, images, truths in classes(data, name):
            result = nc.cosegment(images)
            rows = zip(map(read_rgb, images), result.masks, result.likelihoods, truths, strict=True)
            found.setdefault(label, []).extend(rows)
    return found


def photograph_games(rows, rng):
    """The mirror image stands for other tasks, which may have no likelihood, or no mask yet."""
    for row in rows:
        rgb, mask, likelihood, truth = row
        yield Game(rgb, mask, truth, rng.integers(2, 6), 0.2, likelihood)
        rgb, mask, likelihood, truth = (np.ascontiguousarray(each[:, ::-1]) for each in row)
        kind = rng.random()
        mask, likelihood = mask & (kind > 0.25), likelihood if kind > 0.65 else None
        yield Game(rgb, mask, truth, rng.integers(1, 3), 0.6, likelihood)


def field_games(folder, rng):
    """One object is missing, and so are some of its neighbours, which the click must not add."""
    calls = objects_data.load(folder)
    rows = [row for call in calls for row in zip(call.images, call.truths, strict=True)]
    for at in rng.integers(len(rows), size=_OBJECTS_A_SET):
        image, labels = rows[at]
        numbers, areas = np.unique(labels[labels > 0], return_counts=True)
        own = labels == rng.choice(numbers)
        mask = np.isin(labels, numbers[rng.random(len(numbers)) < 0.7]) & ~own
        rgb = to_rgb8(image[..., 0] if image.shape[2] == 1 else image)
        yield Game(rgb, mask, mask | own, 1, 0.6, object_width=np.sqrt(np.median(areas)))


def shape_games(rng):
    """Plain objects on plain ground, which photographs hardly have."""
    for _ in range(_SHAPES):
        labels = np.zeros((200, 260), np.uint8)
        for number in range(1, count := rng.integers(3, 12)):
            box = (
                rng.uniform(20, (240, 180)),
                rng.uniform(15, 40) * rng.uniform(1, 3, 2),
                rng.uniform(0, 180),
            )
            if rng.random() < 0.6:
                cv2.ellipse(labels, box, number, -1)
            else:
                cv2.fillConvexPoly(labels, cv2.boxPoints(box).astype(np.int32), number)
        colours = rng.uniform(0, 255, (count, rng.choice([1, 3])))
        noise = rng.normal(0, rng.uniform(0, 15), (*labels.shape, colours.shape[1]))
        rgb = np.broadcast_to(colours[labels] + noise, (*labels.shape, 3)).clip(0, 255)
        rgb = cv2.GaussianBlur(np.ascontiguousarray(rgb, np.uint8), (0, 0), rng.uniform(0.3, 1.5))
        truth = (rng.random(count) < 0.6)[labels] & (labels > 0)
        mask = truth ^ (labels == rng.choice(labels[labels > 0]))
        yield Game(rgb, mask, truth, 1, 0.7)


def ask(game, rng):
    """The lesson of the game's next click, and a function that plays it with given weights."""
    click = next_click(game.mask, game.truth, rng if rng.random() < game.sloppiness else None)
    view = CloseUp.of(ClickedMask(
        game.rgb, game.mask, click, game.earlier, None, game.likelihood, game.object_width,
        game.guessed,
    ))  # fmt: skip
    cues, graph, rows = click_cues(view)
    wrong = view.free & (shrunk(game.truth[view.box], view.free.shape) == click.is_inside)
    shares = graph.pool(wrong)[rows] / graph.pool(view.free)[rows]
    shared, union = game.mask & game.truth, game.mask | game.truth
    pixels = game.mask[view.box].size
    lesson = Lesson(cues, shares, shared.sum() / pixels, union.sum() / pixels, click.is_inside)

    def play(weights):
        odds = np.zeros(len(graph), np.float32)
        odds[rows] = network.judge(weights, cues)[0]
        mask, earlier = mask_from(view, odds.take(graph.labels)), (*game.earlier, click)
        guessed = (mask != game.mask) | (False if game.guessed is None else game.guessed)
        left = game.clicks_left - 1
        return replace(game, mask=mask, earlier=earlier, guessed=guessed, clicks_left=left)

    return lesson, play


def lessons_of(games, rng):
    asked = [(game, *ask(game, rng)) for game in games if (game.mask != game.truth).any()]
    lessons = [lesson for _, lesson, _ in asked]
    weights = fit(lessons, _FIRST_EPOCHS)
    for game, _, play in asked:
        while game.clicks_left > 1:
            game = play(weights)
            if jaccards([game.mask], [game.truth])[0] > _GOOD_ENOUGH:
                break
            lesson, play = ask(game, rng)
            lessons.append(lesson)
    return lessons


class _Diffusion(torch.autograd.Function):
    """SciPy's sparse product is several times quicker than PyTorch's."""

    @staticmethod
    def forward(context, matrix, values):
        context.matrix = matrix
        return torch.from_numpy(matrix @ values.numpy())

    @staticmethod
    def backward(context, gradient):
        return None, torch.from_numpy(context.matrix.T @ gradient.numpy())


@dataclass
class _Sparse:
    matrix: object

    def __matmul__(self, values):
        return _Diffusion.apply(self.matrix, values)


def gain_of(lesson, moved):
    """In the Jaccard index, if this share of each superpixel moves to the click's side."""
    areas, wrong = lesson.cues.areas, lesson.wrong
    mended, spoilt = moved @ (areas * wrong), moved @ (areas * (1 - wrong))
    if lesson.is_inside:
        after = (lesson.shared + mended) / (lesson.union + spoilt + 1e-4)
    else:
        after = (lesson.shared - spoilt).clip(min=0) / ((lesson.union - mended).clip(min=0) + 1e-3)
    return after.clip(max=1) - lesson.shared / lesson.union


def loss_of(weights, lesson):
    """The superpixels' labels, the choice of candidate, and the Jaccard index that results."""
    arrays = {each.name: getattr(lesson.cues, each.name) for each in fields(ClickCues)}
    diffusion = _Sparse(arrays.pop("diffusion"))
    cues = ClickCues(diffusion=diffusion, **{k: torch.from_numpy(v) for k, v in arrays.items()})
    odds, scores = network.judge(weights, cues, torch)
    wrong, areas = torch.from_numpy(lesson.wrong), cues.areas

    error = areas @ wrong + 1e-3
    held = cues.members @ (areas * wrong)
    overlaps = held / (cues.members @ areas + error - held)
    choice = -torch.softmax(overlaps / _JACCARD_STEP, 0) @ torch.log_softmax(scores, 0)
    labels = (
        cross_entropy(odds, wrong, areas, reduction="sum") / (error * lesson.union + 1e-4) ** 0.5
    )
    gain = gain_of(replace(lesson, cues=cues, wrong=wrong), torch.sigmoid(2 * odds))
    return labels + 0.1 * choice - 2 * gain


def fit(lessons, epochs):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    cues, rng = lessons[0].cues, np.random.default_rng(0)
    shapes = {
        "superpixel": (cues.superpixels.shape[1], _WIDTH),
        "candidate": (cues.candidates.shape[1] + 2 * _WIDTH, _WIDTH),
        "score": (_WIDTH, 1),
    }
    for number in range(network.ROUNDS):
        shapes |= {f"round {number}": (2 * (_WIDTH + 4), _WIDTH), f"odds {number}": (_WIDTH, 1)}
    weights = {
        name: (torch.randn(rows + 1, columns) * (0.7 / rows**0.5)).requires_grad_()
        for name, (rows, columns) in shapes.items()
    }
    order = np.concatenate([rng.permutation(len(lessons)) for _ in range(epochs)])
    batches = np.array_split(order, len(order) // _BATCH)
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, len(batches), pct_start=0.1)
    for batch in batches:
        optimiser.zero_grad()
        for at in batch:
            (loss_of(weights, lessons[at]) / len(batch)).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimiser.step()
        schedule.step()
    return {name: layer.detach().numpy() for name, layer in weights.items()}


def write(weights, path):
    rows = {name: layer.astype(float).round(3).tolist() for name, layer in weights.items()}
    path.write_text(json.dumps(rows, separators=(",", ":")).replace("],", "],\n") + "\n")


def half_games(by_class, data, half, rng):
    rows = [row for label in sorted(by_class)[half::2] for row in by_class[label]]
    games = [*photograph_games(rows, rng), *shape_games(rng)]
    for name in objects_data.PLAIN[half::2]:
        games += field_games(data / "objects" / name, rng)
    return games


def halves(data):
    """For each half of the classes, their names and their lessons."""
    by_class, rng = photographs(data), np.random.default_rng(0)
    return [
        (sorted(by_class)[half::2], lessons_of(half_games(by_class, data, half, rng), rng))
        for half in range(2)
    ]


def held_out_weights(parts):
    """For each class, weights that never saw it."""
    fits = [fit(lessons, _EPOCHS) for _, lessons in parts]
    return {name: fits[1 - half] for half, (names, _) in enumerate(parts) for name in names}


def cross_validate(data, path):
    parts = halves(data)
    unseen = held_out_weights(parts)
    print("The Jaccard index that a click gains, on superpixels: held out, shipped")
    for names, lessons in parts:
        for weights in (unseen[names[0]], network.shipped_weights()):
            gains = [gain_of(each, network.judge(weights, each.cues)[0] > 0) for each in lessons]
            print(f"{np.mean(gains):.3f}", end=" ")
        print(", ".join(names))
    if path:
        write(fit([each for _, lessons in parts for each in lessons], _EPOCHS), path)
