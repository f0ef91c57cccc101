"""Smooth learners, for tables whose signal is weak and gradual."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import expit, logit, ndtr
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.preprocessing import SplineTransformer, StandardScaler
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

CLIP = 3.0
CURVE_WEIGHT = 8.0


def above_edges(values: ArrayLike, edges: Sequence[float], softness: float) -> np.ndarray:
    """For each value and edge, the chance of lying above it, given noise of size `softness`.

    >>> above_edges([30.5, 100], [30.5, 49.5], softness=6).round(2).tolist()
    [[0.5, 0.0], [1.0, 1.0]]
    """
    distance = np.asarray(values, float)[:, None] - np.asarray(edges, float)
    return ndtr(distance / softness) if softness else (distance > 0).astype(float)


class EmphasisScaler(TransformerMixin, BaseEstimator):
    """Standardise, clip outliers, and stretch the columns known to matter.

    A penalised model shrinks a stretched column less, and a kernel weighs it more. `emphasis`
    maps column positions to factors. Each of `curves` also gets a spline basis.
    """

    def __init__(
        self, emphasis: Mapping[int, float] | None = None, curves: Sequence[int] = ()
    ) -> None:
        self.emphasis = emphasis
        self.curves = curves

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        matrix = validate_data(self, X, dtype=np.float64)
        self.scaler_ = StandardScaler().fit(matrix)
        self.factors_ = np.array([(self.emphasis or {}).get(n, 1) for n in range(matrix.shape[1])])
        self.curved_ = [column for column in self.curves if np.ptp(matrix[:, column])]
        if self.curved_:
            splines = SplineTransformer(n_knots=4, degree=2, extrapolation="constant")
            self.splines_ = splines.fit(matrix[:, self.curved_])
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        matrix = validate_data(self, X, reset=False, dtype=np.float64)
        scaled = self.scaler_.transform(matrix).clip(-CLIP, CLIP) * self.factors_
        if not self.curved_:
            return scaled
        return np.hstack([scaled, CURVE_WEIGHT * self.splines_.transform(matrix[:, self.curved_])])


class LowRankKernelRidge(RegressorMixin, BaseEstimator):
    """RBF kernel ridge through at most `rank` landmark rows, so time is linear in the rows.

    With no more rows than `rank` it is exact. `gamma` defaults to one over the number of columns.
    """

    def __init__(
        self,
        alpha: float = 1.0,
        gamma: float | None = None,
        rank: int = 400,
        random_state: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.gamma = gamma
        self.rank = rank
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        matrix, target = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        self.landmarks_ = Nystroem(
            gamma=self.gamma,
            n_components=min(self.rank, len(matrix)),
            random_state=self.random_state,
        )
        basis = self.landmarks_.fit_transform(matrix)
        self.ridge_ = Ridge(self.alpha, copy_X=False).fit(basis, target, sample_weight)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        matrix = validate_data(self, X, reset=False, dtype=np.float64)
        return self.ridge_.predict(self.landmarks_.transform(matrix))


class OrdinalRegressor(RegressorMixin, BaseEstimator):
    """Penalised proportional odds for a quantity that `edges` cut into ordered classes.

    It predicts the expected class. With `softness`, a value near an edge counts for both sides.
    `positive` keeps every slope at or above zero.
    """

    def __init__(
        self,
        edges: Sequence[float] = (0.5, 1.5, 2.5),
        softness: float = 0.0,
        alpha: float = 1.0,
        positive: bool = False,
    ) -> None:
        self.edges = edges
        self.softness = softness
        self.alpha = alpha
        self.positive = positive

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        matrix, values = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        weights = (
            np.ones(len(values)) if sample_weight is None else np.asarray(sample_weight, float)
        )
        if weights.shape != values.shape or not weights.any():
            raise ValueError("sample_weight needs one weight for each row, not all zero.")
        # The margin keeps the odds finite where a class has no rows.
        above = above_edges(values, self.edges, self.softness).clip(1e-6, 1 - 1e-6)
        self.centre_ = np.average(matrix, axis=0, weights=weights)
        centred, edges = matrix - self.centre_, len(self.edges)

        def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
            slopes = point[edges:]
            log_odds = (centred @ slopes)[:, None] + point[:edges]
            misfit = weights @ (np.logaddexp(0, log_odds) - above * log_odds)
            errors = weights[:, None] * (expit(log_odds) - above)
            gradient = np.r_[errors.sum(axis=0), errors.sum(axis=1) @ centred + self.alpha * slopes]
            return misfit.sum() + self.alpha / 2 * slopes @ slopes, gradient

        start = np.r_[
            logit(np.average(above, axis=0, weights=weights)), np.zeros_like(self.centre_)
        ]
        bounds = [(None, None)] * edges + [(0 if self.positive else None, None)] * matrix.shape[1]
        best = minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-12}).x
        self.intercepts_, self.coef_ = np.minimum.accumulate(best[:edges]), best[edges:]
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self._above(X).sum(axis=1)

    def class_probabilities(self, X: ArrayLike) -> np.ndarray:
        return np.abs(np.diff(self._above(X), axis=1, prepend=1, append=0))

    def _above(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        matrix = validate_data(self, X, reset=False, dtype=np.float64)
        return expit(((matrix - self.centre_) @ self.coef_)[:, None] + self.intercepts_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # it predicts the class, not the quantity
        return tags
