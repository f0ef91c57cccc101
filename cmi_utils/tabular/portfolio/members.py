"""Which models the portfolio tries, in order. A new one is also named in `names.Member`."""

from dataclasses import dataclass
from functools import partial

from cmi_utils.tabular.portfolio import learners
from cmi_utils.tabular.portfolio.learners import Learner


@dataclass(frozen=True)
class Member:
    learner: Learner
    patience: int = 1  # steps without gain after which it stops; more where the loss is noisy
    max_cells: float = 12e6  # of the table; beyond this it would take too much memory or time
    is_extra: bool = False  # tried only while extras keep improving the blend


def _lightgbm(is_extra: bool = True, **settings: float) -> Member:
    learner = partial(learners.lightgbm, lambda_l2=5, **settings)
    return Member(learner, max_cells=float("inf"), is_extra=is_extra)


MEMBERS = {
    "lightgbm": _lightgbm(
        False, leaves=0.3, min_data_in_leaf=20, feature_fraction=0.5, bagging_fraction=0.8
    ),
    "additive": Member(partial(learners.linear, view="additive")),
    "network": Member(learners.network, patience=2),
    "forest": Member(learners.forest, patience=2),
    "kernel": Member(learners.kernel, max_cells=3e6),
    "catboost": Member(partial(learners.catboost, speed=1.5, depth=6)),
    "lightgbm_deep": _lightgbm(
        leaves=1.0, min_data_in_leaf=8, feature_fraction=0.35, bagging_fraction=0.9
    ),
    "lightgbm_shallow": _lightgbm(
        speed=2, leaves=0.07, min_data_in_leaf=15, feature_fraction=0.4, bagging_fraction=0.7
    ),
    "lightgbm_random": _lightgbm(
        speed=1.5, leaves=0.45, min_data_in_leaf=5, feature_fraction=0.7, extra_trees=True
    ),
    "linear": Member(partial(learners.linear, view="dense"), is_extra=True),
}
