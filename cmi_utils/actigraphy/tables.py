"""Measured numbers as labelled data frames."""

import numpy as np
import pandas as pd

from cmi_utils.actigraphy.columns import DAILY_COLUMNS, EXCLUSIONS


def by_id(ids: list[str], rows: np.ndarray, columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(rows, index=pd.Index(ids, name="id", dtype=str), columns=columns)


def daily_table(rows: np.ndarray) -> pd.DataFrame:
    """Label rows of DAILY_COLUMNS. A valid day or night has no reason for exclusion."""
    table = pd.DataFrame(rows, columns=DAILY_COLUMNS).astype({"day": "int64", "weekday": "Int8"})
    for name in ("day_exclusion", "night_exclusion"):
        table[name] = pd.Categorical.from_codes(table[name].astype("int8") - 1, EXCLUSIONS[1:])
    return table


def cohort_daily_table(days: dict[str, np.ndarray]) -> pd.DataFrame:
    """The days of all participants, with their `id` as the first column."""
    table = daily_table(np.concatenate([np.empty((0, len(DAILY_COLUMNS)), "f4"), *days.values()]))
    ids = pd.Index(list(days), dtype=str).repeat([len(rows) for rows in days.values()])
    table.insert(0, "id", ids)
    return table
