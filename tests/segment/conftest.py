"""Generated scenes with known masks."""

import cv2
import numpy as np
import pytest


class Scenes:
    def __init__(self):
        self.rng = np.random.default_rng(5)

    def background(self, shape=(150, 200)):
        grain = cv2.resize(
            self.rng.normal(0, 9, (12, 16, 3)), shape[::-1], interpolation=cv2.INTER_CUBIC
        )
        picture = self.rng.uniform(70, 180, 3) + grain + self.rng.normal(0, 4, (*shape, 3))
        return picture.clip(0, 255).astype(np.uint8)

    def motif(self):
        return cv2.resize(
            self.rng.integers(0, 256, (7, 7, 3), np.uint8),
            (70, 70),
            interpolation=cv2.INTER_NEAREST,
        )

    def paste(self, picture, motif, top, left, side=56):
        y, x = np.indices((side, side)) - (side - 1) / 2
        disc, mask = np.hypot(y, x) < side / 2, np.zeros(picture.shape[:2], bool)
        mask[top : top + side, left : left + side] = disc
        picture[mask] = cv2.resize(motif, (side, side), interpolation=cv2.INTER_AREA)[disc]
        return mask

    def pairs(self, count, first, second):
        """Each image holds `first()` and `second()`, on random sides. Gives both masks too."""
        scenes = []
        for _ in range(count):
            picture = self.background()
            lefts = self.rng.permutation([self.rng.integers(5, 30), self.rng.integers(105, 130)])
            masks = [
                self.paste(
                    picture, motif(), self.rng.integers(5, 80), left, self.rng.integers(50, 66)
                )
                for motif, left in zip((first, second), lefts, strict=True)
            ]
            scenes.append((picture, *masks))
        return map(list, zip(*scenes, strict=True))

    def spots(self, count=20, shape=(180, 240)):
        """A 12-bit field under uneven light, with some spots cut by the border."""
        mask = np.zeros(shape, np.uint8)
        for cell in self.rng.choice(48, count, replace=False):
            centre = np.array([cell % 8, cell // 8]) * 32 + self.rng.integers(0, 9, 2)
            cv2.ellipse(mask, centre.tolist(), (9, 7), self.rng.uniform(0, 180), 0, 360, 1, -1)
        light = np.linspace(300, 700, shape[1]) + 1200 * cv2.GaussianBlur(mask * 1.0, (0, 0), 0.8)
        return (light + self.rng.normal(0, 40, shape)).astype(np.uint16), mask > 0


@pytest.fixture
def scenes():
    return Scenes()


@pytest.fixture
def jaccard():
    def score(found, truth):
        return np.array([(a & b).sum() / (a | b).sum() for a, b in zip(found, truth, strict=True)])

    return score
