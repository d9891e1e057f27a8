"""Each model at a loose and a tight target, and at ten times the size, away from its default options."""

import json
import shlex
from pathlib import Path

from bench import NARROWER, Bench, table


def strikes(count: int) -> str:
    return "--strike " + ",".join(f"{70 + 60 * n / count:g}" for n in range(count))


GBM = "gbm --s0 97 --sigma 0.25"
HESTON = "heston --xi 0.9 --kappa 0.8 --maturity 3"
AMERICAN = "american --s0 93 --sigma 0.33 --maturity 2"
STRADDLE = "portfolio-risk --position call:100:0.5:-1 --position put:100:0.5:-1"
# The name, the options, and the tight ε. The loose one is 30 times that.
JOBS = [
    ("`gbm`, 10 strikes", f"{GBM} {strikes(10)}", 0.002),
    ("100 strikes", f"{GBM} {strikes(100)}", 0.002),
    ("1,000 strikes", f"{GBM} {strikes(1000)}", 0.002),
    ("`heston`, 10 strikes", f"{HESTON} {strikes(10)}", 0.003),
    ("100 strikes", f"{HESTON} {strikes(100)}", 0.003),
    ("`american`, 50 dates", f"{AMERICAN} --dates 50", 0.001),
    ("500 dates", f"{AMERICAN} --dates 500", 0.001),
    ("any time", AMERICAN, 0.001),
    ("`max-call`, 3 assets, 9 dates", "max-call --s0 95 --assets 3", 0.01),
    ("10 assets", "max-call --s0 95 --assets 10", 0.01),
    ("90 dates", "max-call --s0 95 --assets 3 --dates 90", 0.01),
    ("`rate-contract`, 5 years", "rate-contract --coupon 0.05 --maturity 5", 0.002),
    ("50 years", "rate-contract --coupon 0.05 --maturity 50", 0.002),
    ("`swing`, 250 dates, 40 rights", "swing --dates 250 --rights 40", 0.01),
    ("2,500 dates, 400 rights", "swing --dates 2500 --rights 400", 0.1),
    ("`portfolio-risk`, value at risk", f"{STRADDLE} --measure var", 0.01),
    ("shortfall", f"{STRADDLE} --measure es", 0.005),
    ("`credit-spde`", "credit-spde --rho 0.35", 4e-6),
    ("multi-index", "credit-spde --rho 0.35 --method mimc", 4e-6),
]


def sizes(bench: Bench) -> None:
    def row(name: str, job: str, eps: float) -> list[str]:
        tight, peak = f"{job} --eps {eps}", Path(bench.folder, "peak")
        words = ["time", "-f", "%M", "-o", peak, bench.program, "run", *shlex.split(tight)]
        seconds, text = bench.timed([*words, "--threads=1", "--quiet", "--json"])
        return [
            name,
            f"{eps:g}",
            f"{bench.seconds(f'{job} --eps {30 * eps}', seeds=3):.3f} s",
            f"{seconds:.2f} s",
            f"{json.loads(text)['core_seconds'] / seconds:.0%}",
            *(f"{bench.seconds(tight, seeds=1, TELESCOPE_VECTORS=v) / seconds:.1f}×" for v in NARROWER),
            f"{bench.seconds(f'{tight} --threads 2', seeds=1) / seconds:.2f}×",
            f"{int(peak.read_text()) / 1024:.0f} MB",
        ]

    narrower = "".join(f"with {vectors.upper()} | " for vectors in NARROWER)
    table(
        f"job | ε | at 30 ε | at ε | in the estimate's samples | {narrower}on two threads | peak memory",
        (row(*job) for job in JOBS),
    )
