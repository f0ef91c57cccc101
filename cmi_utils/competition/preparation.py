"""Everything that is learnt from the features alone, fitted on one fold's training rows."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer

from cmi_utils.competition.features import matching
from cmi_utils.competition.norms import AgeSexNorms
from cmi_utils.competition.parameters import Preparation
from cmi_utils.tabular.lasso_imputer import LassoImputer

VIEWS = ("raw", "filled", "adjusted")


class Preparer:
    """Components of the recordings, quantile bins, imputation, and adjustment for age and sex."""

    def __init__(self, settings: Preparation, seed: int) -> None:
        self.settings, self.seed = settings, seed

    def fit(self, features: pd.DataFrame, measures: pd.DataFrame) -> Self:
        settings = self.settings
        recorded = measures[measures.index.isin(features.index)]
        self.components = WristComponents(settings.components).fit(recorded)
        binned = matching(settings.binned, features.columns, "preparation.binned")
        self.bin_edges = {name: quantile_edges(features[name], settings.bins) for name in binned}
        raw = self.raw(features, measures)
        self.norms = AgeSexNorms().fit(raw)
        self.imputer = self._new_imputer()
        if self.imputer:
            self.imputer.set_output(transform="pandas").fit(raw)
        return self

    def transform(self, features: pd.DataFrame, measures: pd.DataFrame) -> pd.DataFrame:
        """All three views side by side, under names such as `filled:SDS-log_total`."""
        raw = self.raw(features, measures)
        filled = self.fill(raw)
        views = dict(zip(VIEWS, (raw, filled, self.norms.adjust(filled)), strict=True))
        named = [table.add_prefix(f"{view}:") for view, table in views.items()]
        return pd.concat(named, axis=1).astype(np.float32)

    def raw(self, features: pd.DataFrame, measures: pd.DataFrame) -> pd.DataFrame:
        bins = {
            name: np.where(features[name].isna(), np.nan, np.searchsorted(edges, features[name]))
            for name, edges in self.bin_edges.items()
        }
        return features.assign(**bins).join(self.components.transform(measures))

    def fill(self, raw: pd.DataFrame) -> pd.DataFrame:
        if self.imputer is None:
            return raw.where(raw.notna(), self.norms.expected(raw))
        # A column that the imputer drops becomes a constant, so that all folds share their names.
        return self.imputer.transform(raw).reindex(columns=raw.columns, fill_value=0.0)

    def _new_imputer(self) -> Any:
        match self.settings.imputer:
            case "lasso":
                return LassoImputer(self.settings.max_missing)
            case "mean":
                return SimpleImputer(keep_empty_features=True)
            case "tiered":
                from cmi_utils.tabular import TieredImputer

                return TieredImputer(random_state=self.seed)
        return None


class WristComponents:
    """Principal components of the standardised measures. Too few recordings leave some empty."""

    def __init__(self, count: int) -> None:
        self.names = [f"Wrist-PC_{number}" for number in range(1, count + 1)]

    def fit(self, measures: pd.DataFrame) -> Self:
        self.scale = Standardiser(measures)
        varying = int((measures.nunique() > 1).sum())
        count = min(len(self.names), len(measures) - 1, varying)
        self.pca = PCA(count, svd_solver="full").fit(self.scale(measures)) if count > 0 else None
        return self

    def transform(self, measures: pd.DataFrame) -> pd.DataFrame:
        scores = np.full((len(measures), len(self.names)), np.nan)
        if self.pca and len(measures):
            scores[:, : self.pca.n_components_] = self.pca.transform(self.scale(measures))
        return pd.DataFrame(scores, measures.index, self.names)


class Standardiser:
    """Centre and scale like the given rows. A gap, or a column that did not vary, becomes 0."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self.mean, spread = rows.mean(), rows.std(ddof=0)
        self.spread = spread.where(spread > 1e-12)

    def __call__(self, rows: pd.DataFrame) -> np.ndarray:
        scaled = (rows[self.mean.index].to_numpy() - self.mean.to_numpy()) / self.spread.to_numpy()
        return np.nan_to_num(scaled, posinf=0, neginf=0)


def quantile_edges(values: Iterable[float], bins: int) -> np.ndarray:
    """The edges between bins. Edges that tie are merged, which leaves fewer bins.

    >>> quantile_edges([0, 0, 0, 0, 0, 1, 2, 3, 4], bins=4).tolist()
    [0.0, 2.0]
    """
    known = pd.Series(values, dtype=float).dropna()
    return np.unique(known.quantile(np.arange(1, bins) / bins).dropna())
