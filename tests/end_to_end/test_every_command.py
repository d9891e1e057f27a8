"""Each model through each command, on jobs small enough for a sanitizer's build."""

import math

import pytest
from conftest import bits, report

JOBS = [
    ("gbm --strike 90,110 --greeks", 0.1),
    ("gbm --payoff asian --method mc", 0.2),
    ("gbm --payoff lookback --sampler sobol", 0.2),
    ("gbm --payoff barrier --plan frozen", 0.3),
    ("gbm --payoff digital --variance-reduction antithetic,importance", 0.01),
    ("heston --payoff asian", 0.3),
    ("american --dates 20", 0.1),
    ("american --dates 8 --smoothing 1", 0.1),
    ("max-call --maturity 1 --dates 3", 0.5),
    ("rate-contract --maturity 1.5", 0.1),
    ("swing --dates 40 --rights 35", 0.3),
    ("portfolio-risk --measure es --tail 0.2", 0.1),
    ("nested-quadratic --horizon 0.5 --threshold 0.5", 0.02),
    ("credit-spde --method mimc", 0.002),
    ("calibration", 0.05),
]


@pytest.mark.parametrize(("job", "eps"), JOBS)
def test_run_show_resume_and_replay(job, eps):
    first = report(f"run {job} --eps {eps} --threads 2 --out run.h5")
    assert bits(report("show run.h5")) == bits(first)

    tighter = report(f"resume run.h5 --eps {0.8 * eps}", ranks=2)
    before, after = first["outputs"][0], tighter["outputs"][0]
    assert after["rmse"] <= 0.8 * eps
    assert after["estimate"] == pytest.approx(before["estimate"], abs=4 * eps)

    top = tighter["levels"][-1]
    term = f"--index {','.join(map(str, top['index']))}" if top["index"] else f"--level {top['level']}"
    assert math.isfinite(report(f"replay run.h5 {term} --sample 33")["outputs"][0]["fine"])


def test_an_executable_is_planned_and_diagnosed():
    solver = ["--exec", 'while read -r level sample x rest; do echo "$x"; done']
    assert report("plan command --inputs 1 --top-is-exact --eps 0.2", *solver)["status"] == "planned"
    (level,) = report("diagnose command --inputs 1 --top-is-exact --samples 400", *solver)["levels"]
    assert level["variance"][0] == pytest.approx(1, abs=0.3)
