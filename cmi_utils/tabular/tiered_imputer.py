"""Imputation that depends on how much of a column is missing."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.metrics.pairwise import nan_euclidean_distances
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from cmi_utils.tabular.base import nominal_columns

BATCH_ROWS = 1000


class TieredImputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Median or mode for a column with few gaps, nearest neighbours for more, else drop it.

    A column missing less than `simple_below` gets its median, or its mode if it holds categories.
    One missing less than `drop_from` gets its neighbours' mean or mode. Their number is the one of
    `neighbors` with the largest p-value in a Kolmogorov-Smirnov test of the column before and
    after: the one that changes it least. Neighbours come from at most `max_donors` training rows.
    If every column would be dropped, the fullest stays.

    `summary_` gives each column's missing share, treatment and number of neighbours.
    scikit-learn's `KNNImputer` takes one number for all columns, and averages category codes.
    """

    def __init__(
        self,
        simple_below: float = 0.1,
        drop_from: float = 0.5,
        neighbors: Sequence[int] = (3, 5, 7, 9, 15),
        max_donors: int = 2000,
        random_state: int | None = 0,
    ) -> None:
        self.simple_below = simple_below
        self.drop_from = drop_from
        self.neighbors = neighbors
        self.max_donors = max_donors
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        matrix = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan")
        missing = np.isnan(matrix).mean(axis=0)
        self.kept_ = missing < self.drop_from
        self.kept_[missing.argmin()] = True
        self.nominal_ = nominal_columns(X if isinstance(X, pd.DataFrame) else matrix)[self.kept_]
        table = pd.DataFrame(matrix[:, self.kept_])
        self.fill_ = table.apply(_typical_value, nominal=self.nominal_).to_numpy()
        self.scale_ = table.std(ddof=0).fillna(0).replace(0, 1).to_numpy()
        donors = table.sample(min(len(table), self.max_donors), random_state=self.random_state)
        self.donors_ = donors.to_numpy()
        by_neighbours = (missing[self.kept_] >= self.simple_below) & donors.notna().any()
        self.n_neighbors_ = self._choose_neighbours(np.flatnonzero(by_neighbours))
        treatment = np.full(len(missing), "dropped", object)
        simple = np.where(self.nominal_, "mode", "median")
        treatment[self.kept_] = np.where(by_neighbours, "neighbours", simple)
        neighbours = np.zeros(len(missing), int)
        neighbours[self.kept_] = self.n_neighbors_
        self.summary_ = pd.DataFrame(
            {"missing": missing, "treatment": treatment, "neighbours": neighbours},
            index=pd.Index(super().get_feature_names_out(), name="column"),
        )
        return self

    def transform(self, X: ArrayLike) -> Any:
        """The kept columns without gaps. A data frame stays one, with its categories."""
        check_is_fitted(self)
        matrix = validate_data(
            self, X, reset=False, dtype=np.float64, ensure_all_finite="allow-nan"
        )[:, self.kept_]
        filled = np.where(np.isnan(matrix), self.fill_, matrix)
        columns = np.flatnonzero(self.n_neighbors_)
        for rows, column, nearest in self._nearest_values(matrix, columns):
            filled[rows, column] = self._combine(nearest[:, : self.n_neighbors_[column]], column)
        if not isinstance(X, pd.DataFrame):
            return filled
        names = self.get_feature_names_out()
        kinds = dict(zip(names, X.dtypes[self.kept_], strict=True))
        categories = {n: kind for n, kind in kinds.items() if isinstance(kind, pd.CategoricalDtype)}
        return pd.DataFrame(filled, X.index, names).astype(categories)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return super().get_feature_names_out(input_features)[self.kept_]

    def _choose_neighbours(self, columns: np.ndarray) -> np.ndarray:
        found: dict[int, list[np.ndarray]] = {}
        for _, column, nearest in self._nearest_values(self.donors_, columns):
            found.setdefault(column, []).append(nearest)
        chosen = np.zeros(len(self.fill_), int)
        chosen[columns] = self.neighbors[0]
        for column, parts in found.items():
            values, nearest = self.donors_[:, column], np.vstack(parts)
            before = values[~np.isnan(values)]
            # Every trial has the same sizes, so the smallest statistic has the largest p-value.
            statistics = [
                _ks_statistic(before, np.r_[before, self._combine(nearest[:, :k], column)])
                for k in self.neighbors
            ]
            chosen[column] = self.neighbors[int(np.argmin(statistics))]
        return chosen

    def _nearest_values(
        self, matrix: np.ndarray, columns: np.ndarray
    ) -> Iterator[tuple[np.ndarray, int, np.ndarray]]:
        """Rows with a gap in a column, and that column's values in their donors, nearest first."""
        needy = np.flatnonzero(np.isnan(matrix[:, columns]).any(axis=1))
        donors = (self.donors_ - self.fill_) / self.scale_
        for start in range(0, len(needy), BATCH_ROWS):
            rows = needy[start : start + BATCH_ROWS]
            distances = nan_euclidean_distances((matrix[rows] - self.fill_) / self.scale_, donors)
            for column in columns:
                gaps = np.flatnonzero(np.isnan(matrix[rows, column]))
                known = np.flatnonzero(~np.isnan(donors[:, column]))
                if len(gaps):
                    order = _smallest(distances[np.ix_(gaps, known)], max(self.neighbors))
                    values = self.donors_[known[order], column]
                    is_alone = np.isnan(distances[gaps, known[order[:, 0]]])
                    values[is_alone] = self.fill_[column]  # it shares no column with any donor
                    yield rows[gaps], column, values

    def _combine(self, nearest: np.ndarray, column: int) -> np.ndarray:
        if not self.nominal_[column]:
            return nearest.mean(axis=1)
        votes = (nearest[:, :, None] == nearest[:, None, :]).sum(axis=2)
        return nearest[np.arange(len(nearest)), votes.argmax(axis=1)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _typical_value(column: pd.Series, nominal: np.ndarray) -> float:
    if column.isna().all():
        return 0.0
    return column.mode().iloc[0] if nominal[column.name] else column.median()


def _smallest(distances: np.ndarray, count: int) -> np.ndarray:
    """Each row's `count` smallest entries' positions, in order."""
    count = min(count, distances.shape[1])
    some = np.argpartition(distances, count - 1, axis=1)[:, :count]
    return np.take_along_axis(some, np.take_along_axis(distances, some, 1).argsort(axis=1), 1)


def _ks_statistic(first: np.ndarray, second: np.ndarray) -> float:
    points = np.r_[first, second]
    shares = [np.sort(part).searchsorted(points, "right") / len(part) for part in (first, second)]
    return float(np.abs(shares[0] - shares[1]).max())
