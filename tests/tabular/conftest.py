import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from table_support import one_thread  # noqa: F401


@pytest.fixture
def binary():
    """400 rows, a fifth of them positive. Only the first three columns tell the classes apart."""
    X, y = make_classification(
        400, 8, n_informative=3, n_redundant=0, n_clusters_per_class=1, weights=[0.8],
        class_sep=1.2, shuffle=False, random_state=0,
    )  # fmt: skip
    order = np.random.default_rng(0).permutation(len(y))
    return pd.DataFrame(X[order], columns=list("abcdefgh")), y[order]
