"""Users' ladders on which an estimator can give a wrong answer, a false alarm or a needless cost."""

import math
from statistics import NormalDist, median

import numpy as np
import pytest

import telescope

NORMAL = NormalDist()
SOLVER = {"slow": True, "weak_order": 2}
pytestmark = pytest.mark.filterwarnings("ignore::telescope.ResultWarning")


def runs(value, seeds, **options):
    """`value` gives P_level from three standard normals."""

    def model(level, random):
        z = random.normal(3)
        return value(level, z), value(level - 1, z) if random.coupled else None

    return [telescope.estimate(model, seed=seed, quiet=True, **options) for seed in range(seeds)]


def assert_right(results, truth):
    for seed, result in enumerate(results):
        assert result.ok, (seed, result.warnings)
        assert abs(result.estimate - truth) < 4 * result.outputs[0].target, seed


def flow(level, z):
    return np.exp(0.55 * z[0] + 0.25**level * (0.04 + 0.05 * z[1]))


@pytest.mark.parametrize("start", [2, 3, 5])
def test_levels_that_start_alike_have_not_converged(start):
    assert_right(runs(lambda k, z: z[0] + 0.5 ** max(k - start, 0) * (1 + z[1]), 10, eps=0.02), 0)


@pytest.mark.parametrize("level", [6, 10])
def test_a_part_that_only_fine_levels_resolve_is_found(level):
    assert_right(
        runs(lambda k, z: z[0] + 0.1 * 0.5**k * (1 + z[1]) + (k >= level) * (1 + z[2]), 10, eps=0.02), 1
    )


def test_a_heavy_tail_is_not_believed_too_soon():
    assert_right(
        runs(lambda k, z: np.exp(2.5 * z[0] - 3.125) * (1 + 0.5**k * (1 + z[1]) / 4), 20, eps=0.05), 1
    )


@pytest.mark.parametrize("in_corrections", [0, 1])
def test_a_rare_large_value_is_met_on_every_level_that_it_enters(in_corrections):
    def value(k, z):
        rare = 2e3 * (z[2] > NORMAL.inv_cdf(1 - 5e-4))
        return z[0] + 0.5**k * (1 + z[1]) + rare * (1 + in_corrections * 0.5**k)

    assert_right(runs(value, 10, eps=0.1), 1)


def test_the_coarsest_level_is_not_trusted_against_the_coarse_values_above_it():
    """Level 1 starts with many more samples than level 0, and meets the rare value first."""

    def value(k, z):
        return z[0] + 0.01 * 0.5**k * z[1] + 300 * (z[2] > NORMAL.inv_cdf(1 - 1 / 300))

    assert_right(runs(value, 5, eps=0.2, slow=True, cost=[1000, 1, 1, 1, 1], weak_order=1), 1)


def test_a_coarsest_level_that_moves_up_keeps_its_rare_values():
    def value(k, z):
        return (
            z[0]
            + 400 * (z[2] > NORMAL.inv_cdf(1 - 1 / 800))
            - 28 * (1 + z[1]) * (k < 8)
            + 0.1 * 0.5**k * z[1]
        )

    assert_right(runs(value, 20, eps=0.05), 0.5)


def test_a_failure_probability_is_found_at_a_fair_cost():
    """Plain Monte Carlo on level 2 costs 17,000."""
    results = runs(lambda k, z: 1.0 * (flow(k, z) > 3), 10, eps=0.002, cost=[1, 1.5, 3, 8, 32, 150], **SOLVER)
    assert_right(results, 1 - NORMAL.cdf(math.log(3) / 0.55))
    assert median(result.cost for result in results) < 60_000


@pytest.mark.parametrize("order", [None, 2])
def test_a_short_ladder_with_no_bias_meets_its_target(order):
    assert_right(
        runs(lambda k, z: z[0] * (1 + 0.25**k), 40, eps=0.1, levels=4, slow=True, weak_order=order), 0
    )


@pytest.mark.parametrize("min_samples", [None, 2])
def test_a_dear_top_level_gets_few_solves(min_samples):
    """The best allocation costs 11,900, with 2 solves on top."""
    options = {"slow": True, "cost": [1, 8, 64, 512], "top_is_exact": True, "min_samples": min_samples}
    results = runs(flow, 10, eps=0.01, **options)
    assert_right(results, math.exp(0.55**2 / 2 + 0.04 / 64))
    assert median(result.levels[-1].samples for result in results) <= 8
    assert median(result.cost for result in results) < 20_000
    assert not any(code != "cost-mismatch" for result in results for code, _ in result.warnings)


def test_bounds_and_an_order_do_not_excuse_a_solver_that_stops_improving():
    def value(k, z):
        return np.tanh(z[0] + 0.5 ** min(k, 3) * (1 + z[1]))

    (result,) = runs(value, 1, eps=0.005, bounds=(-1, 1), weak_order=1)
    assert not result.ok
    assert "identical-levels" in dict(result.warnings)


def test_a_probability_that_is_never_met_gets_an_error_bar_from_its_bounds():
    options = {"eps": 0.01, "slow": True, "bounds": (0, 1), "weak_order": 2}
    assert_right(runs(lambda k, z: 1.0 * (flow(k, z) > 100), 1, **options), 0)


@pytest.mark.parametrize("declared", [{}, {"weak_order": 0.7}, {"weak_order": 0.7, "bounds": (0, 1)}])
def test_coarse_levels_that_are_blind_to_a_failure_have_not_converged(declared):
    results = runs(lambda k, z: 1.0 * (z[0] * (1 - 0.8 * 0.6**k) > 2), 12, eps=0.004, slow=True, **declared)
    met = [result for result in results if result.ok]
    assert_right(met, 1 - NORMAL.cdf(2))
    assert len(met) == len(results) or "bounds" not in declared


def test_a_result_states_the_rarest_event_that_it_could_have_seen():
    (result,) = runs(lambda k, z: z[0], 1, eps=0.1, levels=1)
    assert result.levels[0].samples == 32_768
    assert result.rarest_event == 3 / 32_768
    assert "rarer than 1 in 10923 samples" in repr(result)
