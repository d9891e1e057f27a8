"""The C++ examples, built as a user would: outside the checkout, against an installed copy."""

import math
import re
import shutil
import subprocess
import sys
from statistics import NormalDist

import numpy as np
import pytest
from conftest import BUILD, ROOT, bits, cli, report
from scipy.linalg import solve_banded

CDF = NormalDist().cdf


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a user")
    shutil.copytree(ROOT / "examples", folder / "source")
    for words in (
        ["--install", BUILD, "--prefix", folder / "prefix"],
        ["-S", folder / "source", "-B", folder / "build", f"-DCMAKE_PREFIX_PATH={folder / 'prefix'}"],
        ["--build", folder / "build", "--parallel", "2"],
    ):
        subprocess.run(["cmake", *words], check=True)
    return folder


def black(forward, strike, variance):
    d = math.log(forward / strike) / math.sqrt(variance) + math.sqrt(variance) / 2
    return forward * CDF(d) - strike * CDF(d - math.sqrt(variance))


def cev_by_finite_differences(beta, steps=2000, cell=0.25):
    """Implicit Euler on the pricing equation, between the barrier and 400."""
    spot = np.arange(85, 400, cell)
    spread, drift = (25 * (spot / 100) ** beta / cell) ** 2 / 2 / steps, 0.05 * spot / (2 * cell) / steps
    bands = np.array(
        [np.roll(-spread - drift, 1), 1 + 2 * spread + 0.05 / steps, np.roll(drift - spread, -1)]
    )
    bands[0, 1] = bands[2, -2] = 0
    bands[1, [0, -1]] = 1
    value = np.maximum(spot - 100, 0)
    for step in range(1, steps + 1):
        value[-1] = spot[-1] - 100 * math.exp(-0.05 * step / steps)
        value = solve_banded((1, 1), bands, value)
    return np.interp(100, spot, value)


@pytest.mark.parametrize("beta", [0.2, 0.8])
def test_cev_barrier(built, beta):
    result = report(f"run --beta {beta} --eps 0.004", program=built / "build/cev_barrier")
    assert result["outputs"][0]["estimate"] == pytest.approx(cev_by_finite_differences(beta), abs=0.016)


def test_an_outside_model_gets_dispatch_ranks_and_resume(built):
    program = built / "build/cev_barrier"
    expected = bits(report("run --eps 0.003", program=program))
    cli("run --eps 0.003 --time-limit 0.06 --threads 1 --out run.h5", program=program, exits=75)
    assert bits(report("resume run.h5", program=program, ranks=2)) == expected
    code = cli("-d", program, program="objdump").stdout
    assert "%zmm" in code and "%ymm" in code or "x86-64" not in code  # noqa: RUF021


def test_exchange_option_on_the_callers_communicator(built):
    lines = cli("", program=built / "build/exchange", ranks=3).stdout
    (price,) = set(re.findall(r"rank \d: (\S+)", lines))
    assert lines.count("rank") == 3
    assert float(price) == pytest.approx(
        black(100, 95, 2 * (0.3**2 + 0.2**2 - 2 * 0.4 * 0.3 * 0.2)), abs=0.02
    )


def test_basket_put_is_a_put_on_one_asset(built):
    variance = (0.2**2 + 0.3**2 + 0.4**2) / 9
    one = report(f"run american --sigma {math.sqrt(variance)} --dividend {variance} --dates 8 --eps 0.002")
    basket = report("run plugin --dates 8 --eps 0.03 --library", built / "build/libbasket_put.so")
    assert basket["outputs"][0]["estimate"] == pytest.approx(one["outputs"][0]["estimate"], abs=0.12)


def test_the_value_of_information(built):
    """E max(0, Y, −Y − 1)"""
    exact = NormalDist().pdf(0) + NormalDist().pdf(1) - CDF(-1)
    result = report("run --eps 0.002", program=built / "build/information")
    assert result["outputs"][0]["estimate"] == pytest.approx(exact, abs=0.008)


def test_merton_plugin(built):
    jump = math.exp(-0.1 + 0.15**2 / 2)
    series = sum(
        math.exp(-2.05)
        * 2**n
        / math.factorial(n)
        * black(100 * math.exp(0.05 - 2 * (jump - 1)) * jump**n, 100, 0.04 + n * 0.15**2)
        for n in range(30)
    )
    program, library = built / "prefix/bin/telescope", built / "build/libmerton.so"
    result = report("run plugin --intensity 2 --eps 0.03 --out run.h5 --library", library, program=program)
    assert result["outputs"][0]["estimate"] == pytest.approx(series, abs=0.12)
    assert "--intensity 1" in cli("run plugin --help --library", library, program=program).stdout
    assert "add --library" in cli("resume run.h5 --eps 0.015", program=program, exits=2).stderr
    result = report("resume run.h5 --eps 0.015 --library", library, program=program, ranks=2)
    assert result["outputs"][0]["estimate"] == pytest.approx(series, abs=0.06)


@pytest.mark.parametrize(
    ("library", "message"),
    [
        (BUILD / "tests/liboutdated_plugin.so", "built for interface version 0"),
        (BUILD / "libtelescope.so", "not a Telescope plug-in"),
        (ROOT / "README.md", "cannot be loaded"),
        ("missing.so", "no such file"),
    ],
)
def test_other_libraries_are_refused(library, message):
    assert message in cli("run plugin --eps 1 --library", library, exits=2).stderr


def test_darcy_as_an_executable():
    solver = f"'{sys.executable}' -B '{ROOT}/examples/darcy/solver.py'"
    flux, pressure = report(
        "run command --inputs 4,8,16,32,64,128,256 --outputs flux,pressure --eps 0.005 --exec", solver
    )["outputs"]
    assert flux["estimate"] == pytest.approx(1, abs=0.02)
    assert pressure["estimate"] == pytest.approx(0.5, abs=4 * pressure["std_error"])
