import pytest

from cmi_utils.actigraphy.sample import make_recording, write_recording


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CMI_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def series(tmp_path):
    """Three recordings whose ids look like numbers, in a folder with an awkward name."""
    folder = tmp_path / "séries de test"
    for seed, participant in enumerate(["00105258", "055156e2", "12345678"]):
        write_recording(folder, participant, make_recording(days=3, seed=seed))
    return folder
