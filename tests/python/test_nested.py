import math
from statistics import NormalDist

import numpy as np
import pytest

import telescope

NORMAL = NormalDist()


def outer(random):
    return random.normal(2)


def inner(y, random):
    """The loss is standard normal."""
    return 0.6 * y[0] + 0.8 * y[1] + 2 * random.normal() + (random.uniform() - 0.5)


@pytest.mark.parametrize(
    ("options", "eps", "exact"),
    [
        ({"threshold": 1.5}, 0.002, NORMAL.cdf(-1.5)),
        ({"measure": "var", "tail": 0.05}, 0.02, NORMAL.inv_cdf(0.95)),
        ({"measure": "var", "tail": 0.9}, 0.02, NORMAL.inv_cdf(0.1)),
        ({"measure": "es", "tail": 0.05}, 0.02, NORMAL.pdf(NORMAL.inv_cdf(0.95)) / 0.05),
        ({"function": lambda means: means[0] ** 2}, 0.01, 1),
        ({"function": lambda means: means[0] + 1}, 0.01, 1),  # no level has any bias
    ],
)
def test_measures(options, eps, exact):
    result = telescope.estimate(telescope.Nested(outer, inner, **options), eps=eps, quiet=True)
    assert result.ok
    assert result.estimate == pytest.approx(exact, abs=4 * eps)


def test_the_value_of_information_and_its_resume():
    model = telescope.Nested(
        lambda random: random.normal(),
        lambda y, random: [0 * y, y + random.normal()],
        function=lambda means: means.max(axis=0),
        means=2,
    )
    first = telescope.estimate(model, eps=0.01, out="run.h5")
    assert telescope.estimate(model, eps=0.01, unit_seconds=1e-4).estimate == first.estimate
    assert telescope.resume("run.h5", model, eps=0.003).estimate == pytest.approx(
        1 / math.sqrt(2 * math.pi), abs=0.012
    )


@pytest.mark.parametrize(
    ("options", "eps", "exact"),
    [
        ({"threshold": 0.0018}, 0.02, 0.1),
        ({"measure": "es", "tail": 0.1}, 2e-4, 0.0019),
        ({"measure": "var", "tail": 0.1}, 2e-4, 0.0018),
    ],
)
def test_rare_defaults(options, eps, exact):
    model = telescope.Nested(
        lambda random: random.uniform(), lambda y, random: random.uniform() < 0.002 * y, **options
    )
    assert telescope.estimate(model, eps=eps).estimate == pytest.approx(exact, abs=3 * eps)


def test_a_quantile_inside_one_atom_of_many():
    model = telescope.Nested(
        lambda random: np.floor(10 * random.uniform()),
        lambda y, random: y + random.normal(),
        measure="var",
        tail=0.15,
    )
    assert telescope.estimate(model, eps=0.1).estimate == pytest.approx(8, abs=0.2)


@pytest.mark.filterwarnings("ignore::telescope.ResultWarning")
@pytest.mark.parametrize("method", ["mlmc", "mc"])
def test_a_threshold_on_an_atom_is_not_passed_off_as_right(method):
    def counting(threshold):
        return telescope.Nested(
            lambda random: np.floor(10 * random.uniform()),
            lambda y, random: y + random.normal(),
            threshold=threshold,
        )

    with pytest.warns(telescope.ResultWarning, match="move the threshold"):
        on_it = telescope.estimate(counting(7), eps=0.01, method=method)
    assert not on_it.ok
    assert on_it.estimate == pytest.approx(0.3, abs=2 * on_it.rmse)
    between = telescope.estimate(counting(6.5), eps=0.01, method=method)
    assert between.ok and between.estimate == pytest.approx(0.3, abs=0.03)


@pytest.mark.filterwarnings("ignore::telescope.ResultWarning")
def test_an_atom_that_a_loose_run_could_bear_counts_when_it_is_tightened():
    model = telescope.Nested(
        lambda random: np.digitize(random.uniform(), [0.47, 0.53]) - 1.0,
        lambda y, random: y + random.normal(),
        threshold=0,
    )
    assert telescope.estimate(model, eps=0.1, out="run.h5").ok
    assert not telescope.resume("run.h5", model, eps=0.005).ok


def of_normal(inner, **options):
    return telescope.Nested(lambda random: random.normal(), inner, **options)


def test_a_small_atom_at_the_threshold_counts_in_the_error():
    model = of_normal(
        lambda y, random: np.where(np.abs(y - 2.5) < 0.1, 2.5, y) + 0.3 * random.normal(), threshold=2.5
    )
    with pytest.warns(telescope.ResultWarning, match="move the threshold"):
        result = telescope.estimate(model, eps=0.0003, time_limit=60)
    assert not result.ok
    assert result.estimate == pytest.approx(NORMAL.cdf(-2.4), abs=2 * result.rmse)


def test_an_atom_that_the_budget_cannot_resolve_counts_in_the_error():
    model = of_normal(lambda y, random: np.where(np.abs(y) < 0.5, 0, y) + 0.3 * random.normal(), threshold=0)
    with pytest.warns(telescope.ResultWarning):
        result = telescope.estimate(model, eps=0.02, budget=3e6)
    assert not result.ok
    assert result.estimate == pytest.approx(NORMAL.cdf(0.5), abs=2 * result.rmse)


def test_a_rare_inner_value_that_only_the_run_meets_fails_it():
    """It adds 1 to the losses of 0.6% of the scenarios, once training's inner samples have been drawn."""
    drawn, calm_until = 0, math.inf

    def spiked(y, random):
        nonlocal drawn
        drawn += y.size
        spikes = (y > 2.5) * (random.uniform() < 1e-3) * 1e3
        return 0.01 * random.normal() + spikes * (drawn > calm_until)

    model = of_normal(spiked, threshold=0.5)
    calm = telescope.estimate(model, eps=1e-4)
    assert calm.ok
    drawn, calm_until = 0, calm.cost - sum(level.samples * level.cost for level in calm.levels)
    with pytest.raises(telescope.ModelError, match="far beyond any that training met"):
        telescope.estimate(model, eps=1e-4)


def test_lognormal_inner_noise_is_not_taken_for_a_rare_value():
    model = of_normal(lambda y, random: y + np.exp(1.2 * random.normal() - 0.72) - 1, threshold=1.5)
    result = telescope.estimate(model, eps=0.002)
    assert result.ok and result.estimate == pytest.approx(NORMAL.cdf(-1.5), abs=0.008)


def test_losses_that_crowd_just_above_the_threshold_are_resolved():
    model = of_normal(lambda y, random: np.where(np.abs(y) < 0.25, 0.01, y) + random.normal(), threshold=0)
    result = telescope.estimate(model, eps=0.02)
    assert result.ok and result.estimate == pytest.approx(NORMAL.cdf(0.25), abs=3 * result.rmse)


@pytest.mark.parametrize("seed", range(4))
def test_a_value_at_risk_inside_a_small_atom(seed):
    """The atom holds a sixth of the tail. A Newton step across it would be 7 eps off."""
    model = of_normal(lambda y, random: np.where(np.abs(y - 2.33) < 0.03, 2.33, y), measure="var", tail=0.01)
    result = telescope.estimate(model, eps=0.004, seed=seed)
    assert result.ok and result.estimate == pytest.approx(2.33, abs=0.008)


def test_a_rare_inner_value_that_cannot_matter_costs_nothing():
    model = of_normal(
        lambda y, random: y + random.normal() + 200 * (random.uniform() < 1e-6), measure="es", tail=0.05
    )
    result = telescope.estimate(model, eps=0.1)
    assert result.ok and result.cost < 5e7
    assert result.estimate == pytest.approx(NORMAL.pdf(NORMAL.inv_cdf(0.95)) / 0.05, abs=0.3)


def test_a_rare_scenario_counts_in_a_shortfall():
    rare = NORMAL.inv_cdf(1 - 1e-4)
    model = of_normal(lambda y, random: y + random.normal() + 1e3 * (y > rare), measure="es", tail=0.01)
    result = telescope.estimate(model, eps=2)
    assert result.ok and result.estimate == pytest.approx(12.66521, abs=3 * result.rmse)


@pytest.mark.filterwarnings("ignore::telescope.ResultWarning")
def test_a_rare_inner_value_is_not_taken_for_a_loss():
    """One inner sample in 300,000 is 30,000, which adds 0.1 to each loss, and 2 to a careless shortfall."""
    model = of_normal(lambda y, random: y + 3e4 * (random.uniform() < 1 / 3e5), measure="es", tail=0.05)
    result = telescope.estimate(model, eps=0.05, budget=2e8)
    assert not result.ok
    assert any("rare, large values" in message for _, message in result.warnings)


@pytest.mark.parametrize(
    ("options", "eps", "exact"),
    [
        ({"measure": "var", "tail": 0.01}, 0.023, NORMAL.inv_cdf(0.99)),
        ({"measure": "es", "tail": 0.05}, 0.02, NORMAL.pdf(NORMAL.inv_cdf(0.95)) / 0.05),
        ({"threshold": 1}, 0.002, NORMAL.cdf(-1)),
        ({"function": lambda means: means[0] ** 2}, 0.01, 1),
    ],
)
def test_an_inner_function_that_draws_nothing_is_called_once_a_scenario(options, eps, exact):
    valued = []
    model = of_normal(lambda y, random: valued.append(len(y)) or y, **options)
    result = telescope.estimate(model, eps=eps)
    assert result.ok and result.estimate == pytest.approx(exact, abs=4 * eps)
    assert sum(valued) < 300_000


def test_an_inner_function_that_draws_only_in_rare_scenarios_is_still_averaged():
    def inner(y, random):
        return np.where(y > 3.5, y + 30 * random.normal(), y) if (y > 3.5).any() else y

    result = telescope.estimate(of_normal(inner, function=lambda means: means[0] ** 2), eps=0.01)
    assert result.ok and result.estimate == pytest.approx(1, abs=0.04)  # one sample each would give 1.2


@pytest.mark.parametrize("noise", [lambda random: 0, lambda random: random.normal()])
@pytest.mark.parametrize(("threshold", "exact"), [(50, 0), (-50, 1)])
def test_a_probability_of_zero_or_one_gets_an_error(noise, threshold, exact):
    result = telescope.estimate(of_normal(lambda y, random: y + noise(random), threshold=threshold), eps=1e-3)
    assert result.ok and result.estimate == exact and 0 < result.rmse <= 1e-3


@pytest.mark.parametrize("stage", ["outer", "inner", "inner without noise", "function"])
def test_a_masked_value_is_refused(stage):
    def masked(values, name):
        return np.ma.masked_greater(values, 1) if name in stage else values

    model = telescope.Nested(
        lambda random: masked(random.normal(), "outer"),
        lambda y, random: masked(y if "without" in stage else y + random.normal(), "inner"),
        function=lambda means: masked(means[0] ** 2, "function"),
    )
    with pytest.raises(telescope.ModelError, match="mask"):
        telescope.estimate(model, eps=0.1)


@pytest.mark.filterwarnings("ignore::telescope.ResultWarning")
def test_a_run_that_stops_in_training_has_no_estimate():
    assert math.isnan(
        telescope.run("nested-quadratic", measure="var", tail=1e-5, eps=1e-4, time_limit=0.1).estimate
    )


def test_faults_are_named():
    def run(inner, **options):
        telescope.estimate(telescope.Nested(outer, inner, **options), eps=0.01)

    with pytest.raises(ZeroDivisionError):
        run(lambda y, random: 1 // 0, measure="var", tail=0.1)
    with pytest.raises(telescope.ModelError, match="inner values must be real numbers of shape"):
        run(lambda y, random: y, threshold=0)
    for options in (
        {"threshold": 0},
        {"measure": "es", "tail": 0.1},
        {"function": lambda m: np.fmax(m[0], 0)},
    ):
        with pytest.raises(telescope.ModelError, match=r"nan|not finite"):
            run(lambda y, random: np.where(random.uniform() < 1e-4, np.nan, y[0]), **options)
    with pytest.raises(telescope.InputError, match="give a threshold"):
        run(inner, tail=0.1)
    with pytest.raises(telescope.InputError, match="tail=5"):
        run(inner, measure="var", tail=5)
