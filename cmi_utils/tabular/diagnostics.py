"""Questions about columns: which give the target away, repeat each other, or move a model."""

from collections.abc import Callable

import numpy as np
import pandas as pd


def column_strength(table: pd.DataFrame, y: np.ndarray, is_class: bool) -> pd.Series:
    """How well each column predicts the target by itself, from about 0 (not) to 1 (exactly).

    Rows are sorted by the column, and each is compared with its neighbour, as in Chatterjee's
    coefficient. So no model is fitted, any shape of relation counts, and an id scores nothing.
    Give it rows without copies, since a row and its copy are always neighbours.
    """
    rows = np.random.default_rng(0).permutation(len(y))
    y = y[rows] if is_class else pd.Series(y[rows]).rank().to_numpy()
    shares = np.unique(y, return_counts=True)[1] / len(y)
    by_chance = 1 - shares @ shares if is_class else 2 * y.var()
    strengths = {}
    for name, column in table.iloc[rows].items():
        is_number = pd.api.types.is_numeric_dtype(column)
        keys = column.to_numpy(float) if is_number else pd.factorize(column)[0]
        steps = np.diff(y[np.argsort(keys, kind="stable")])
        strengths[name] = 1 - np.mean(steps != 0 if is_class else steps**2) / max(by_chance, 1e-12)
    return pd.Series(strengths, dtype=float).clip(lower=0)


def correlations(table: pd.DataFrame) -> pd.DataFrame:
    """Pearson's correlations among the columns that vary."""
    return table.loc[:, table.std() > 1e-12].corr()


def variance_inflation(table: pd.DataFrame) -> pd.Series:
    """1 / (1 - R²) of each column on the others, largest first, and at most about a million."""
    matrix = correlations(table)
    inverse = np.linalg.inv(matrix.to_numpy() + 1e-6 * np.eye(len(matrix)))
    return pd.Series(np.diag(inverse), matrix.index).sort_values(ascending=False)


def shuffle_importance(
    predict: Callable[[pd.DataFrame], np.ndarray],
    table: pd.DataFrame,
    columns: list[str],
    seed: int,
) -> pd.Series:
    """Each column's share in how far predictions move when columns are shuffled one at a time.

    It needs no labels, and calls `predict` once, where scikit-learn's `permutation_importance`
    calls it for every column.
    """
    rows = len(table)
    copies = table.iloc[np.tile(np.arange(rows), len(columns) + 1)].reset_index(drop=True)
    random = np.random.default_rng(seed)
    for number, name in enumerate(columns, 1):
        source = np.arange(len(copies))
        source[number * rows : (number + 1) * rows] = random.permutation(rows)
        copies[name] = copies[name].iloc[source].set_axis(copies.index)
    outputs = predict(copies).reshape(len(columns) + 1, -1)
    moves = pd.Series(np.abs(outputs[1:] - outputs[0]).mean(axis=1), columns)
    return (moves / max(moves.sum(), 1e-12)).sort_values(ascending=False, kind="stable")
