"""The winning notebook's age groups, and its typical value of each measure in each group."""

import numpy as np
import pandas as pd

OLDEST_IN_GROUP = (5, 6, 7, 8, 10, 12, 14, 17, 22)
GROUP_NORMS = pd.DataFrame(
    {
        "BMI": [16.3, 15.9, 16.1, 16.8, 17.3, 19.2, 20.2, 22.3, 23.6],
        "grip_max": [9, 9, 9, 9, 16.2, 19.9, 26.1, 31.3, 35.4],
        "grip_min": [9, 9, 9, 9, 14.4, 17.8, 23.4, 27.8, 31.1],
        "CU": [1, 3, 5, 7, 10, 14, 20, 20, 20],
        "PU": [1, 2, 3, 4, 5, 7, 8, 10, 14],
        "TL": [8, 8, 8, 9, 9, 10, 10, 10, 10],
        "BMR": [934, 941, 999, 1048, 1283, 1255, 1481, 1519, 1650],
        "DEE": [1471, 1508, 1640, 1735, 2132, 2121, 2528, 2566, 2793],
        "FFM": [42, 43, 49, 54, 60, 76, 94, 104, 111],
    },
    index=pd.Index(OLDEST_IN_GROUP, name="up to age"),
)


def age_group(age: pd.Series) -> pd.Series:
    """Groups 0 to 8. An age beyond either end joins the nearest.

    >>> age_group(pd.Series([3, 9, 22, 30])).tolist()
    [0.0, 4.0, 8.0, 8.0]
    """
    group = np.searchsorted(OLDEST_IN_GROUP[:-1], age)
    return pd.Series(group, age.index, float).where(age.notna())


def group_norms(age: pd.Series) -> pd.DataFrame:
    return GROUP_NORMS.reset_index(drop=True).reindex(age_group(age)).set_axis(age.index)
