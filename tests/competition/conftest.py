from types import SimpleNamespace

import pytest

from cmi_utils.competition.cleaning import clean
from cmi_utils.competition.features import add_derived, model_inputs
from cmi_utils.competition.folder import open_folder
from cmi_utils.competition.folds import make_folds
from cmi_utils.competition.matrices import prepare_folds
from cmi_utils.competition.parameters import Preparation
from cmi_utils.competition.tables import read_tables


@pytest.fixture(scope="session")
def tables(sample):
    return read_tables(open_folder(sample))


@pytest.fixture(scope="session")
def prepared(tables):
    """The default features of the sample in three folds, without recordings."""
    features = model_inputs(add_derived(clean(tables.participants), "default"), "default")
    assignment = make_folds(tables.labels, 3, 1, 0)
    measures = features[[]].head(0)
    folds, _ = prepare_folds(features, measures, assignment, Preparation(), 0)
    return SimpleNamespace(
        features=features,
        measures=measures,
        assignment=assignment,
        folds=folds,
        labels=tables.labels,
    )
