"""One appearance model for the whole video, by which it agrees on what kind of thing moves."""

import numpy as np
from numpy.typing import NDArray

from ...execution.job import Job
from ...execution.spool import SpooledList
from .features import FrameFeatures
from .saliency import SaliencyMaps, as_votes

_NEUTRAL = 0.6
_TYPICAL = 99.5  # the percentile of the predictions that stands for the object
_SURVEYED = 100


def with_appearance_model(
    job: Job, saliency: SaliencyMaps, features: FrameFeatures, strength: float
) -> SpooledList[NDArray[np.float32]]:
    """The guesses, raised where a ridge regression on the features expects an object."""
    from sklearn.linear_model import Ridge  # slow to import, and most descriptors do without

    surveyed = np.unique(np.linspace(0, len(features) - 1, _SURVEYED).astype(int)).tolist()
    rows = np.concatenate([features[index] for index in surveyed], dtype=np.float32)
    targets = [as_votes(saliency.log_odds[index]) for index in surveyed]
    weights = np.repeat(saliency.weights[surveyed] + 1e-6, [len(each) for each in targets])
    model = job.call(lambda: Ridge().fit(rows, np.concatenate(targets), weights))
    top = max(np.percentile(model.predict(rows), _TYPICAL), 0.1)

    def work(index: int) -> NDArray[np.float32]:
        likeness = np.clip(model.predict(features[index]) / top, 0, 1)
        return (saliency.guesses[index] + strength * (likeness - _NEUTRAL)).astype(np.float32)

    return SpooledList.of(job, work, len(features), share=0)
