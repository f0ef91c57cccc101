"""scikit-learn estimators and diagnostics for any table.

Each estimator is imported when first asked for, so that using one does not load the rest.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "AdaptiveSMOTE": "sampling",
    "AnyLabelClassifier": "base",
    "BlendingClassifier": "blending",
    "FisherStepwiseSelector": "selection",
    "LayeredStackClassifier": "stacking",
    "MultilayerStackClassifier": "multilayer",
    "Subsampler": "sampling",
    "TieredImputer": "tiered_imputer",
    "TukeyFilter": "sampling",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
