"""Values that cannot be true, and what becomes of them."""

from math import inf
from typing import NamedTuple

import numpy as np
import pandas as pd

from cmi_utils.competition.schema import MEASUREMENTS

ABOVE_ZERO = 1e-9


class Plausible(NamedTuple):
    low: float = -inf
    high: float = inf
    clip: bool = False  # else a value outside becomes missing


PLAUSIBLE = {
    # The winning notebook's rules
    "FGC-FGC_GSND": Plausible(9, 60, clip=True),
    "FGC-FGC_GSD": Plausible(9, 60, clip=True),
    "BIA-BIA_Fat": Plausible(5, 60),
    "BIA-BIA_BMR": Plausible(high=4000),
    "BIA-BIA_DEE": Plausible(high=8000),
    "BIA-BIA_BMC": Plausible(ABOVE_ZERO, 10),
    "BIA-BIA_FFM": Plausible(ABOVE_ZERO, 300),
    "BIA-BIA_FMI": Plausible(low=0),
    "BIA-BIA_ECW": Plausible(high=100),
    "BIA-BIA_LDM": Plausible(high=100),
    "BIA-BIA_LST": Plausible(high=300),
    "BIA-BIA_SMM": Plausible(high=300),
    "BIA-BIA_TBW": Plausible(high=300),
    # Impossible values that it lets through
    "BIA-BIA_ICW": Plausible(high=200),
    "BIA-BIA_FFMI": Plausible(high=40),
    "BIA-BIA_BMI": Plausible(low=5),
    "CGAS-CGAS_Score": Plausible(1, 100),
    "Physical-BMI": Plausible(low=5),
    "Physical-Height": Plausible(low=ABOVE_ZERO),
    "Physical-Weight": Plausible(low=ABOVE_ZERO),
    "Physical-Diastolic_BP": Plausible(low=ABOVE_ZERO),
    "Physical-Systolic_BP": Plausible(low=ABOVE_ZERO),
}


def clean(table: pd.DataFrame) -> pd.DataFrame:
    """Clip or blank each implausible value. The rules are fixed, so no row affects another."""
    cleaned = table.copy()
    for name in MEASUREMENTS:
        low, high, clip = PLAUSIBLE.get(name, Plausible())
        values = table[name].where(np.isfinite(table[name]))
        cleaned[name] = values.clip(low, high) if clip else values.where(values.between(low, high))
    return cleaned


def count_implausible(table: pd.DataFrame) -> pd.DataFrame:
    """For each column that `clean` changes: its rule, and how many values lie on either side."""
    rows = {}
    for name in MEASUREMENTS:
        low, high, clip = PLAUSIBLE.get(name, Plausible())
        values = table[name]
        rows[name] = {
            "plausible": _describe(low, high),
            "too low": ((values < low) | (values == -inf)).sum(),
            "too high": ((values > high) | (values == inf)).sum(),
            "treatment": "clipped" if clip else "set to missing",
        }
    counts = pd.DataFrame.from_dict(rows, orient="index").rename_axis("column")
    return counts[counts["too low"] + counts["too high"] > 0]


def _describe(low: float, high: float) -> str:
    lower = [] if low == -inf else ["above 0" if low == ABOVE_ZERO else f"from {low:g}"]
    upper = [] if high == inf else [f"up to {high:g}"]
    return ", ".join(lower + upper) or "finite"
