"""The portfolio's models. Each is a generator that trains a little further at every step.

A step adds trees or epochs, or eases a penalty. It yields the raw scores of the fold's held-out
rows, and a function that freezes the model as it stood then. No learner sees held-out labels.
"""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize

from cmi_utils.tabular.portfolio.features import Features
from cmi_utils.tabular.portfolio.frozen import Frozen, activations, laplace_kernel, without_gaps
from cmi_utils.tabular.portfolio.objective import Objective

Step = tuple[np.ndarray, Callable[[], Frozen]]
Learner = Callable[["Fold"], Iterator[Step]]

# Steps grow by this factor, so that few are needed and none takes a large part of the time.
GROWTH = 1.35
DENSE_CELLS = 3_000_000


@dataclass
class Fold:
    train: Features
    target: np.ndarray
    held_out: Features
    objective: Objective
    seed: int
    threads: int

    @property
    def rows(self) -> int:
        return len(self.target)

    @property
    def labels(self) -> np.ndarray:
        return self.target.argmax(axis=1) if self.objective.outputs > 1 else self.target[:, 0]

    @cached_property
    def offset(self) -> np.ndarray:
        """The score of knowing nothing."""
        return self.objective.scores(self.target.mean(axis=0), 0.1 / self.rows)

    @property
    def learning_rate(self) -> float:
        """Small tables afford small steps."""
        work = self.train.trees.size * self.objective.outputs
        return float(np.clip(0.04 * (work / 100_000) ** 0.25, 0.04, 0.15))

    def sample(self, rows: int) -> tuple[Features, np.ndarray]:
        if rows >= self.rows:
            return self.train, self.target
        chosen = np.random.default_rng(self.seed).permutation(self.rows)[:rows]
        return self.train[chosen], self.target[chosen]

    @cached_property
    def dense_sample(self) -> tuple[Features, np.ndarray]:
        return self.sample(max(500, DENSE_CELLS // self.train[:1].dense.shape[1]))

    @cached_property
    def relevance(self) -> np.ndarray:
        """Each dense column's share in the gain of a few small trees."""
        from sklearn.ensemble import ExtraTreesRegressor

        features, target = self.sample(min(5000, len(self.dense_sample[1])))
        size = {"max_leaf_nodes": 40, "min_samples_leaf": 5, "max_features": 0.4}
        trees = ExtraTreesRegressor(20, random_state=self.seed, **size)
        trees.fit(features.dense, _squeezed(target))
        gains = np.sum([tree.feature_importances_ for tree in trees], axis=0) + 1e-9
        return (gains / gains.sum()).astype(np.float32)


def lightgbm(fold: Fold, leaves: float, speed: float = 1, **settings: Any) -> Iterator[Step]:
    """A tree has `leaves` times the root of the rows as its leaves, up to 20,000 rows."""
    from lightgbm import Booster, Dataset

    options = {
        "objective": fold.objective.kind,
        "num_class": fold.objective.outputs,
        "metric": "none",
        "learning_rate": speed * fold.learning_rate,
        "num_leaves": max(3, round(leaves * min(fold.rows, 20_000) ** 0.5)),
        "max_bin": 127,
        "bin_construct_sample_cnt": 30_000,
        "bagging_freq": 1,
        "force_col_wise": True,
        "deterministic": True,
        "seed": fold.seed,
        "num_threads": fold.threads,
        "verbose": -1,
        **settings,
    }
    options["min_data_in_leaf"] = min(options["min_data_in_leaf"], 1 + fold.rows // 25)
    options["max_bin"] = min(options["max_bin"], max(127, fold.rows // 8))
    if fold.rows < 50:
        options["bagging_freq"] = 0
    rows = Dataset(fold.train.trees, fold.labels, params=options)
    rows.set_init_score(np.tile(fold.offset, (fold.rows, 1)).squeeze())
    booster = Booster(options, rows)
    held = len(fold.held_out.trees)
    scores = np.tile(fold.offset, (held, 1))

    def freeze(rounds: int) -> Frozen:
        text = np.frombuffer(booster.model_to_string(rounds).encode(), np.uint8)
        return {"kind": "lightgbm", "text": text, "offset": fold.offset}

    for more in _growing(20, 3000):
        start = booster.current_iteration()
        for _ in range(more):
            booster.update()
        added = booster.predict(
            fold.held_out.trees, start, raw_score=True, num_threads=fold.threads
        )
        scores = scores + np.reshape(added, (held, -1)) * (booster.current_iteration() > start)
        yield scores, partial(freeze, booster.current_iteration())


def catboost(fold: Fold, speed: float = 1, **settings: Any) -> Iterator[Step]:
    from catboost import CatBoost, Pool, sum_models

    if not np.ptp(without_gaps(fold.train.trees), axis=0).any() or not np.ptp(fold.labels):
        return  # CatBoost refuses when there is nothing to learn
    losses = {"binary": "Logloss", "multiclass": "MultiClass", "regression": "RMSE"}
    options = {
        "loss_function": losses[fold.objective.kind],
        "learning_rate": speed * fold.learning_rate,
        "leaf_estimation_iterations": 1,
        "boost_from_average": False,
        "thread_count": fold.threads,
        "logging_level": "Silent",
        "allow_writing_files": False,
        **settings,
    }
    if fold.objective.kind == "multiclass":
        options["classes_count"] = fold.objective.outputs
        if len(np.unique(fold.labels)) < fold.objective.outputs:
            return  # it takes no starting scores for a class that it does not see
    rows = Pool(fold.train.trees, fold.labels, thread_count=1)
    rows.quantize(border_count=64 if fold.rows > 10_000 else 32, random_seed=fold.seed)
    both = Pool(np.vstack([fold.train.trees, fold.held_out.trees]), thread_count=1)
    scores = np.tile(fold.offset, (both.num_row(), 1)).astype(float)
    pieces: list[Any] = []

    def freeze(count: int) -> Frozen:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "model.cbm"
            sum_models(pieces[:count]).save_model(str(path))
            return {"kind": "catboost", "cbm": np.fromfile(path, np.uint8), "offset": fold.offset}

    for more in _growing(40, 3000):
        rows.set_baseline(scores[: fold.rows])
        piece = CatBoost(options | {"iterations": more, "random_seed": fold.seed + len(pieces)})
        pieces.append(piece.fit(rows))
        added = piece.predict(both, prediction_type="RawFormulaVal", thread_count=fold.threads)
        scores = scores + added.reshape(len(scores), -1)
        yield scores[fold.rows :].copy(), partial(freeze, len(pieces))


def forest(fold: Fold, trees: int = 60) -> Iterator[Step]:
    """Extremely randomised trees. On class indicators, squared error is the Gini criterion."""
    from sklearn.tree import ExtraTreeRegressor

    features, target = fold.sample(50_000)
    matrix, held = (
        np.asfortranarray(without_gaps(features.trees)),
        without_gaps(fold.held_out.trees),
    )
    leaf = 1 + len(target) // 5000
    share = min(0.5, 3 / np.sqrt(matrix.shape[1]))
    grown: list[Any] = []
    total = np.zeros((len(held), fold.objective.outputs))
    floor = 0.02 * float(np.min(np.abs(target.mean(axis=0)))) + 0.005

    def freeze(count: int) -> Frozen:
        chosen = grown[:count]
        roots = np.cumsum([0] + [tree.node_count for tree in chosen[:-1]])
        right = [tree.children_right + root for tree, root in zip(chosen, roots, strict=True)]
        return {
            "kind": "forest",
            "roots": roots,
            "feature": np.concatenate([tree.feature for tree in chosen]).astype(np.int32),
            "threshold": np.concatenate([tree.threshold for tree in chosen]),
            "right": np.concatenate(right).astype(np.int32),
            "value": np.concatenate([tree.value[:, :, 0] for tree in chosen]).astype(np.float32),
            "floor": floor,
            "offset": 0.0,
        }

    for more in _growing(15, trees):
        for _ in range(more):
            tree = ExtraTreeRegressor(
                min_samples_leaf=leaf, max_features=share, random_state=fold.seed + len(grown)
            ).fit(matrix, _squeezed(target), check_input=False)
            total += tree.tree_.predict(held).reshape(len(held), -1)
            grown.append(tree.tree_)
        yield fold.objective.scores(total / len(grown), floor), partial(freeze, len(grown))


def linear(fold: Fold) -> Iterator[Step]:
    """Logistic or ridge regression whose penalty spares the relevant columns, as a lasso's does."""
    return _regression(fold, "dense", np.sqrt(fold.relevance * len(fold.relevance))[:, None])


def additive(fold: Fold) -> Iterator[Step]:
    """Logistic or ridge regression in which each number's line may bend."""
    return _regression(fold, "additive", np.ones((1, 1), np.float32))


def kernel(fold: Fold, width: float = 3, landmarks: int = 1000) -> Iterator[Step]:
    """A low-rank Laplace kernel machine, whose distances weigh each column by its relevance."""
    features, target = fold.sample(min(12_000, len(fold.dense_sample[1])))
    scale = np.sqrt(fold.relevance) / np.maximum(features.dense.std(axis=0), 0.3)
    scale /= width * max(float(np.linalg.norm(features.dense.std(axis=0) * scale)), 1e-6)
    rows = features.dense * scale
    centres = rows[np.random.default_rng(fold.seed).permutation(len(rows))[:landmarks]]
    precise, ridge = centres.astype(float), 0.05 * np.eye(len(centres))
    factor = cholesky(laplace_kernel(precise, precise) + ridge, lower=True, check_finite=False)
    whiten = partial(solve_triangular, factor.astype(np.float32), lower=True, check_finite=False)
    inputs = whiten(laplace_kernel(rows, centres).T).T
    held = laplace_kernel(fold.held_out.dense * scale, centres)
    for weights, bias in _penalty_path(inputs, target, fold, 1 / 3.0 ** np.arange(7)):
        weights = whiten(weights, trans="T")
        model = {"kind": "kernel", "scale": scale, "landmarks": centres, "weights": weights}
        yield held @ weights + bias, partial(dict, model, offset=bias)


def network(
    fold: Fold, width: int = 96, rate: float = 4e-3, decay: float = 1, dropout: float = 0.08
) -> Iterator[Step]:
    """Two hidden layers, trained by AdamW. What is scored is a running average of the weights."""
    features, target = fold.dense_sample
    inputs, held = features.additive, fold.held_out.additive
    random = np.random.default_rng(fold.seed)
    sizes = [inputs.shape[1], width, width // 2, fold.objective.outputs]
    shapes = [*pairwise(sizes), *((size,) for size in sizes[1:])]
    ends = np.cumsum([np.prod(shape) for shape in shapes])

    def unpack(flat: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
        parts = [p.reshape(s) for p, s in zip(np.split(flat, ends[:-1]), shapes, strict=True)]
        return parts[:3], parts[3:]

    flat, gradient, momentum, energy, average = np.zeros((5, ends[-1]), np.float32)
    (weights, biases), (weight_gradients, bias_gradients) = unpack(flat), unpack(gradient)
    for weight in weights:
        weight[:] = random.normal(0, 0.5 / np.sqrt(len(weight)), weight.shape)
    decay *= min(1, 3000 / len(target))
    batch, updates = int(np.clip(len(target) // 40, 128, 512)), 0
    masks = (random.random((4 * batch, inputs.shape[1])) > dropout).astype(np.float32) / np.float32(
        1 - dropout
    )
    for more in _growing(40, 6000):
        for rows in random.integers(len(target), size=(more, batch)):
            start = updates * 37 % (3 * batch)
            layers = activations(inputs[rows] * masks[start : start + batch], weights, biases)
            error = (fold.objective.expected(layers[-1] + fold.offset) - target[rows]) / batch
            for depth in (2, 1, 0):
                np.matmul(layers[depth].T, error, out=weight_gradients[depth])
                error.sum(axis=0, out=bias_gradients[depth])
                if depth:
                    error = (error @ weights[depth].T) * (layers[depth] > 0)
            updates += 1
            gradient += 1e-12  # or dead units decay into subnormal numbers, which are slow
            momentum += 0.1 * (gradient - momentum)
            energy += max(0.01, 1 / updates) * (gradient**2 - energy)
            flat -= rate * (momentum / (np.sqrt(energy) + 1e-6) + decay * flat)
            average += min(1.0, 5 / updates) * (flat - average)
        model = dict(zip(("weights", "biases"), unpack(average.copy()), strict=True))
        scores = activations(held, **model)[-1] + fold.offset
        yield scores, partial(dict, model, kind="network", view="additive", offset=fold.offset)


def _regression(fold: Fold, view: str, scale: np.ndarray) -> Iterator[Step]:
    features, target = fold.dense_sample
    inputs, held = getattr(features, view) * scale.T, getattr(fold.held_out, view)
    for scaled, bias in _penalty_path(inputs, target, fold, 300 / 3.0 ** np.arange(9)):
        model = {"kind": "network", "view": view, "weights": [scaled * scale], "biases": [bias]}
        yield held @ (scaled * scale) + bias, partial(dict, model, offset=0.0)


def _penalty_path(
    inputs: np.ndarray, target: np.ndarray, fold: Fold, penalties: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Weights and biases under each ridge penalty, each fit starting from the last."""
    objective, centre = fold.objective, inputs.mean(axis=0)
    inputs = inputs - centre
    spread = (inputs**2).sum(axis=0)[:, None] * float(target.var(axis=0).mean() + 1e-3)
    solution = np.vstack([np.zeros((inputs.shape[1], objective.outputs)), fold.offset])

    def loss(flat: np.ndarray, penalty: float, unit: np.ndarray) -> tuple[float, np.ndarray]:
        trial = (flat.reshape(solution.shape) * unit).astype(np.float32)
        weights = trial[:-1]
        scores = inputs @ weights + trial[-1]
        error = objective.expected(scores) - target
        gradient = np.vstack([inputs.T @ error + penalty * weights, error.sum(axis=0)])
        total = objective.losses(scores, target).sum(dtype=float) + penalty * (weights**2).sum() / 2
        return total, (gradient * unit).ravel()

    for penalty in penalties.tolist():
        # Dividing by the curvature along each axis lets L-BFGS finish in a few iterations.
        unit = np.vstack([spread + penalty, [len(target) / 5]]) ** -0.5
        stopping = {"maxiter": 25, "ftol": 1e-5}
        start = (solution / unit).ravel()
        found = minimize(loss, start, (penalty, unit), "L-BFGS-B", jac=True, options=stopping)
        solution = found.x.reshape(solution.shape) * unit
        weights = solution[:-1].astype(np.float32)
        yield weights, (solution[-1] - centre @ weights).astype(np.float32)


def _growing(first: int, most: int) -> Iterator[int]:
    """Increments that take a total from `first` up to `most`."""
    total, more = 0, first
    while total < most:
        yield more
        total += more
        more = min(max(first // 2, round(total * (GROWTH - 1))), most - total)


def _squeezed(target: np.ndarray) -> np.ndarray:
    return target[:, 0] if target.shape[1] == 1 else target
