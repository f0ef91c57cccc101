"""Which models the portfolio tries, in order. A new one is also named in `names.Member`."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from cmi_utils.tabular.portfolio import learners
from cmi_utils.tabular.portfolio.learners import Learner


@dataclass(frozen=True)
class Member:
    learner: Learner
    patience: int = 1  # steps without gain after which it stops; more where the loss is noisy
    max_cells: float = 12e6  # of the table; beyond this it would take too much memory or time
    builds_on: tuple[str, ...] = ()  # it is tried only if these have earned a place in the blend


def _lightgbm(*builds_on: str, **settings: Any) -> Member:
    learner = partial(learners.lightgbm, **{"lambda_l2": 5, **settings})
    return Member(learner, max_cells=float("inf"), builds_on=builds_on)


MEMBERS = {
    "lightgbm": _lightgbm(
        leaves=0.3, min_data_in_leaf=20, feature_fraction=0.5, bagging_fraction=0.8,
    ),
    "additive": Member(learners.additive),
    "linear": Member(learners.linear),
    "network": Member(learners.network, patience=2),
    "forest": Member(learners.forest, patience=2),
    "kernel": Member(learners.kernel, max_cells=3e6),
    "lightgbm_deep": _lightgbm(
        "lightgbm", "forest",
        leaves=1, min_data_in_leaf=8, feature_fraction=0.4, bagging_fraction=0.9, max_bin=511,
    ),
    "lightgbm_deeper": _lightgbm(
        "lightgbm_deep",
        leaves=2.5, min_data_in_leaf=3, feature_fraction=0.75, lambda_l2=1, max_bin=1023,
    ),
    "catboost": Member(partial(learners.catboost, speed=1.5, depth=6)),
    "lightgbm_shallow": _lightgbm(
        "lightgbm", "catboost", "additive",
        speed=2, leaves=0.07, min_data_in_leaf=15, feature_fraction=0.4, bagging_fraction=0.7,
    ),
    "lightgbm_random": _lightgbm(
        "lightgbm", "lightgbm_deep", "forest",
        speed=1.5, leaves=0.45, min_data_in_leaf=5, feature_fraction=0.7, extra_trees=True,
    ),
}  # fmt: skip
