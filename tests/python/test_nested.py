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
    with pytest.raises(telescope.InputError, match="tail 5"):
        run(inner, measure="var", tail=5)
