"""Each case names the source of its value. The QuantLib ones are from `quantlib cases 96 2027` and
`quantlib american-cases 40 2027`."""

import json
import math
import zlib

import pytest
from conftest import ROOT, report


def error_in_eps(case, more):
    options = [
        f"--{name}" if item is True else f"--{name}={item}"
        for name, value in case["options"].items()
        for item in (value if isinstance(value, list) else [value])
    ]
    output = case.get(
        "output", case["options"].get("measure", "loss" if case["model"] == "credit-spde" else "price")
    )
    result = report(
        f"run {case['model']} --eps {output}={case['eps']} --seed {zlib.crc32(case['id'].encode())} {more}",
        *options,
    )
    estimate = {each["name"]: each["estimate"] for each in result["outputs"]}[output]
    return max(abs(estimate - case["value"]) - case["uncertainty"], 0) / case["eps"]


@pytest.mark.parametrize(
    ("file", "more"),
    [
        ("references", ""),
        ("references", "--variance-reduction none"),
        ("quantlib-cases", ""),
        ("stopping-references", ""),
        ("quantlib-american", ""),
        ("nested-references", ""),
        ("spde-references", ""),
        ("spde-references", "--method mimc"),
        ("references", "--sampler sobol"),
    ],
)
def test_prices_match_independent_values(file, more):
    cases = json.loads((ROOT / f"tests/data/{file}.json").read_text())
    cases = [case for case in cases if "sobol" not in more or case["model"] == "gbm"]
    errors = {case["id"]: error_in_eps(case, more) for case in cases}
    assert {name: error for name, error in errors.items() if error > 4} == {}
    assert math.sqrt(sum(error**2 for error in errors.values()) / len(errors)) < 1.3
