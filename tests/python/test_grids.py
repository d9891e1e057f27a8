import numpy as np
import pytest

import telescope


def average(index, finest, random):
    """The mean of W² over [0, 1] by a right-hand rule, times a truncated series for 2: 1 in the limit."""
    dw = random.normal(2 ** finest[0]) / 2 ** (finest[0] / 2)
    w = dw.reshape(2 ** index[0], -1, random.size).sum(axis=1).cumsum(axis=0)
    return (w**2).mean(axis=0) * np.sum(0.5 ** np.arange(index[1] + 1))


@pytest.mark.parametrize("options", [{"method": "mimc"}, {"method": "mimc", "sampler": "sobol"}, {}])
def test_a_multi_index_model(options):
    result = telescope.estimate(average, growth=[2, 1.5], eps=0.01, **options)
    assert result.ok
    assert result.estimate == pytest.approx(1, abs=0.04)


def test_the_page_shows_the_index_set_or_the_boundary():
    def titles(result):
        return [axes.get_title() for axes in result.plot().axes]

    assert "The index set" in titles(telescope.run("credit-spde", method="mimc", eps=1e-4))
    assert "The learnt boundary" in titles(telescope.run("american", eps=0.02))
