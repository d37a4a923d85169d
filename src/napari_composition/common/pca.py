"""Principal component analysis. Importing scikit-learn's would take longer than a small run."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

_LONG = 512  # values a row; the covariance of shorter rows is always quick to decompose


@dataclass(frozen=True)
class Pca:
    mean: NDArray  # (values,)
    axes: NDArray  # (values, count), the first axis first
    variances: NDArray  # along each of those axes
    mean_variance: float  # over all directions

    @classmethod
    def fit(cls, rows: NDArray, count: int, *, centred: bool = True) -> Self:
        """At most `count` axes of a table with a sample a row. Integers count as float32."""
        sample = rows.astype(np.result_type(rows, np.float32))
        mean = sample.mean(0) if centred else np.zeros_like(sample[0])
        sample -= mean
        # Few long rows have the same spectrum as their much smaller Gram matrix.
        is_wide = sample.shape[1] > max(len(sample), _LONG)
        scatter = sample @ sample.T if is_wide else sample.T @ sample
        spectrum, axes = np.linalg.eigh(scatter)
        variances, axes = spectrum[::-1][:count].clip(0) / len(sample), axes[:, ::-1][:, :count]
        if is_wide:
            axes = sample.T @ axes
            axes /= np.linalg.norm(axes, axis=0) + 1e-12
        return cls(mean, axes.copy(), variances, float(scatter.trace()) / sample.size)

    def transform(self, rows: NDArray) -> NDArray:
        return (rows - self.mean) @ self.axes
