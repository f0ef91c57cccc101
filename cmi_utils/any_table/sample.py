"""A made-up table, for trying the notebook without data."""

import numpy as np
import pandas as pd
from scipy.special import expit


def made_up_table(rows: int = 1500, seed: int = 0) -> pd.DataFrame:
    """Subscribers, with an id, numbers, a category, a date, free text, gaps and who `left`."""
    random = np.random.default_rng(seed)
    plan = random.choice(["basic", "family", "premium"], rows, p=[0.5, 0.3, 0.2])
    days, calls = random.integers(0, 1500, rows), random.poisson(1.5, rows)
    hours = random.gamma(2, 6, rows).round(1)
    words = ["price", "slow", "friendly", "signal", "bill", "helpful", "shop", "app", "waiting"]
    remarks = [" ".join(random.choice(words, 4, replace=False)) for _ in range(rows)]
    complains = np.array(["slow" in remark for remark in remarks])
    risk = 0.6 * calls - 0.12 * hours + days / 900 + (plan == "basic") + complains - 2.6
    return pd.DataFrame(
        {
            "subscriber": [f"S{number:05}" for number in range(rows)],
            "plan": plan,
            "joined": (np.datetime64("2020-01-01") + days).astype(str),
            "hours_a_week": np.where(random.random(rows) < 0.15, np.nan, hours),
            "support_calls": calls.astype(float),
            "age": random.integers(18, 80, rows).astype(float),
            "monthly_bill": random.normal(30, 6, rows).round(2) + 15 * (plan != "basic"),
            "remark": remarks,
            "left": np.where(random.random(rows) < expit(risk), "yes", "no"),
        }
    )
