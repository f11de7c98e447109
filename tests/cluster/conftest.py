import pytest

from somlens.cluster import sampling


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    """So that a few thousand rows count as large."""
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 600)
    monkeypatch.setattr(sampling, "ROWS_PER_CLASS", 40)
