"""Summaries of the raw training table."""

import numpy as np
import pandas as pd

from cmi_utils.competition import schema
from cmi_utils.competition.schema import AGE, TARGET


def class_table(labels: pd.DataFrame) -> pd.DataFrame:
    by_class = labels.groupby(TARGET)
    table = pd.DataFrame(
        {
            "participants": by_class.size(),
            "share": by_class.size() / len(labels),
            "totals of 0": (labels["total"] == 0).groupby(labels[TARGET]).sum(),
            "class in doubt": by_class["is_doubtful"].sum(),
        }
    )
    table = table.reindex(range(schema.CLASSES), fill_value=0)
    return table.set_axis(
        pd.Index([f"{n} {name}" for n, name in enumerate(schema.CLASS_NAMES)], name=TARGET)
    )


def instruments_missing(participants: pd.DataFrame) -> pd.DataFrame:
    """For each participant and instrument, whether it has no value at all."""
    is_missing = participants[schema.MEASUREMENTS].isna().T
    return (
        is_missing.groupby(schema.instrument, sort=False)
        .all()
        .T.drop(columns=schema.instrument(AGE))
    )


def total_correlations(participants: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """Rank correlation of each measurement with the total, overall and within each age."""
    rows = participants.loc[labels.index, schema.MEASUREMENTS]
    ranks = rows.assign(total=labels["total"]).rank(pct=True)
    within_age = ranks - ranks.groupby(rows[AGE]).transform("mean")
    within_age[AGE] = np.nan
    tables = {"overall": ranks, "within each age": within_age}
    found = pd.DataFrame(
        {name: table.corr()["total"].drop("total") for name, table in tables.items()}
    )
    return found.loc[found.abs().max(axis=1).sort_values(ascending=False).index]
