"""Training, splitting, adaptive counts, Sobol points and index sets all keep the promise."""

import pytest
from conftest import bits, report


@pytest.mark.parametrize(
    "job",
    [
        "american --eps 0.005",
        "max-call --eps 0.05",
        "rate-contract --maturity 3 --eps 0.003",
        "swing --eps 0.05",
        "nested-quadratic --eps 0.002",
        "nested-quadratic --measure var --eps 0.01",
        "portfolio-risk --measure es --eps 0.01",
        "gbm --payoff lookback --sampler sobol --eps 0.004",
        "credit-spde --method mimc --eps 0.00003",
        "credit-spde --method mimc --sampler sobol --eps 0.00001",
    ],
)
def test_on_any_ranks_units_and_vectors(job, monkeypatch):
    expected = bits(report(f"run {job} --threads 1"))
    assert bits(report(f"run {job} --unit-seconds 0.0001", ranks=3)) == expected
    monkeypatch.setenv("TELESCOPE_VECTORS", "avx2")
    assert bits(report(f"run {job} --threads 2")) == expected
