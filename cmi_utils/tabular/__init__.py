"""scikit-learn estimators and diagnostics for any table.

Each estimator is imported when first asked for, so that using one does not load the rest.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "AdaptiveSMOTE": "sampling",
    "AnyLabelClassifier": "base",
    "BlendingClassifier": "blending",
    "ColumnRules": "column_rules",
    "EmphasisScaler": "smooth",
    "FisherStepwiseSelector": "selection",
    "LassoImputer": "lasso_imputer",
    "LayeredStackClassifier": "stacking",
    "LowRankKernelRidge": "smooth",
    "MultilayerStackClassifier": "multilayer",
    "OrdinalRegressor": "smooth",
    "PairwiseComponents": "signals",
    "PairwiseFeatures": "signals",
    "PortfolioClassifier": "portfolio.estimators",
    "PortfolioRegressor": "portfolio.estimators",
    "RowSummaries": "signals",
    "RuleGateClassifier": "gate",
    "SoftVoteClassifier": "voting",
    "StagedSearchClassifier": "search",
    "Subsampler": "sampling",
    "TableEncoder": "encoding",
    "TieredImputer": "tiered_imputer",
    "TukeyFilter": "sampling",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
