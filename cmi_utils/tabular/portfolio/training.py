"""Training one model on all folds in step, and weighing the models."""

import time
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from cmi_utils.tabular.portfolio.frozen import Frozen
from cmi_utils.tabular.portfolio.learners import GROWTH, Fold, Learner, Step
from cmi_utils.tabular.portfolio.objective import Objective

MIN_STEP_GAIN = 2e-4
MIN_STEP_NATS = 0.2  # over all rows; where classes separate, the loss halves forever to no use
WEIGHT_PENALTY = 5.0
WEIGHING_ROWS = 60_000


@dataclass
class Bag:
    """One model for each fold, and every row's score from the model that did not see it."""

    models: list[Frozen]
    scores: np.ndarray
    ran_out_of_time: bool


def train_bag(
    learner: Learner,
    folds: list[Fold],
    fold_of_row: np.ndarray,
    target: np.ndarray,
    pool: Executor,
    seconds: float,
    abandon_at: float = np.inf,
    patience: int = 1,
) -> Bag | None:
    """Step until the loss stops falling, or another step would exceed `seconds`.

    Each fold's model stops where the other folds' loss does, so its own labels choose nothing.
    There is no bag if the learner declines, or the clock passes `abandon_at` in the first step.
    """
    started = time.monotonic()
    runs = [learner(fold) for fold in folds]
    targets = [target[fold_of_row == number] for number in range(len(folds))]
    chosen: dict[int, Step] = {}
    best, misses = np.full(len(folds), np.inf), np.zeros(len(folds), int)

    def advance(run: Iterator[Step]) -> Step | None:
        return next(run, None) if time.monotonic() < abandon_at else None

    least_gain = 0 if folds[0].objective.kind == "regression" else MIN_STEP_NATS
    out_of_time, next_step_seconds = False, 0.0
    while misses.min() < patience:
        step_started = time.monotonic()
        if out_of_time := bool(chosen) and step_started + next_step_seconds > started + seconds:
            break
        steps = [step for step in pool.map(advance, runs) if step]
        if len(steps) < len(folds):
            break
        next_step_seconds = GROWTH * (time.monotonic() - step_started) * (1 if chosen else 0.3)
        pairs = zip(steps, targets, strict=True)
        losses = np.array([folds[0].objective.losses(s[0], t).sum(dtype=float) for s, t in pairs])
        others = losses.sum() - losses
        improved = (misses < patience) & (
            others < np.minimum(best * (1 - MIN_STEP_GAIN), best - least_gain)
        )
        chosen |= {int(number): steps[number] for number in np.flatnonzero(improved)}
        best, misses = np.where(improved, others, best), np.where(improved, 0, misses + 1)
    if len(chosen) < len(folds):
        return None
    scores = np.zeros(target.shape, np.float32)
    for number, (held_out_scores, _) in chosen.items():
        scores[fold_of_row == number] = held_out_scores
    models = pool.map(lambda number: chosen[number][1](), range(len(folds)))
    return Bag(list(models), scores, out_of_time)


def fit_weights(scores: np.ndarray, target: np.ndarray, objective: Objective) -> np.ndarray:
    """Weights for `scores` (models × rows × outputs) that sum to one and have the least loss.

    A ridge penalty draws them toward equal shares, which matters only where rows are few.
    """
    every = 1 + target.size // WEIGHING_ROWS
    scores, target = scores[:, ::every].astype(float), target[::every]
    count, rows = len(scores), len(target)
    if count == 1:
        return np.ones(1)
    flat = scores.reshape(count, -1)
    # Squared error has no natural unit, so the best model's residual variance serves as one.
    is_regression = objective.kind == "regression"
    unit = ((scores - target) ** 2).mean(axis=(1, 2)).min() + 1e-9 if is_regression else 1.0

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        blend = (weights @ flat).reshape(target.shape)
        total = objective.losses(blend, target).sum() / unit + WEIGHT_PENALTY * weights @ weights
        slope = flat @ (objective.expected(blend) - target).ravel() / unit
        return total / rows, (slope + 2 * WEIGHT_PENALTY * weights) / rows

    found = minimize(
        loss,
        np.full(count, 1 / count),
        method="SLSQP",
        jac=True,
        bounds=[(0, 1)] * count,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1, "jac": np.ones_like},
        options={"ftol": 1e-8},
    )
    weights = np.where(found.x > 0.01, found.x, 0)
    return weights / weights.sum()
