import math
import re
import signal
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, bits, cli, command, report, wait_for

import telescope


def ladder(level, random):
    """The calibration model."""
    terms = random.normal(level + 1) * 0.5 ** np.arange(level + 1)[:, None]
    return terms.sum(axis=0) + 0.5**level, terms[:-1].sum(axis=0) + 2 * 0.5**level


def test_the_pair_in_the_wrong_order_is_caught():
    def swapped(level, random):
        fine, coarse = ladder(level, random)
        return (coarse, fine) if random.coupled else (fine, None)

    with pytest.raises(telescope.ModelError, match=r"must return \(fine, coarse\)"):
        telescope.estimate(swapped, eps=0.2)


@pytest.mark.filterwarnings("ignore::telescope.ResultWarning")
def test_a_rare_payoff_that_refines_its_coarse_path_is_not_taken_for_that():
    def digital(level, random):
        z = random.normal(2)
        if not random.coupled:
            return z[1] > 2.2, None
        return (z[0] + z[1] / 2**level) / math.hypot(1, 2**-level) > 2.2, z[0] > 2.2

    for seed in range(60):
        assert telescope.diagnose(digital, samples=32, finest=1, seed=seed).levels


def test_an_empty_list_and_a_missing_function_are_named():
    with pytest.raises(telescope.InputError, match="position: the list is empty"):
        telescope.run("portfolio-risk", position=[], eps=0.1)
    telescope.estimate(ladder, eps=0.2, out="own.h5")
    with pytest.raises(telescope.InputError, match=r"resume\(file, function\)"):
        telescope.resume("own.h5", eps=0.1)


def test_a_built_in_model_gives_the_command_lines_bits():
    result = telescope.run(
        "gbm",
        payoff="asian",
        strike=np.array([90, 100]),
        greeks=True,
        rate=-0.01,
        eps={"delta_90": 0.002},
        out=Path("a.h5"),
    )
    expected = report("run gbm --payoff asian --strike 90,100 --greeks --rate -0.01 --eps delta_90=0.002")
    assert bits(report("show a.h5")) == bits(expected)
    assert result["vega_100"].estimate == expected["outputs"][5]["estimate"]
    assert repr(telescope.load("a.h5")) == repr(result)
    assert "delta_90" in repr(result)
    assert math.isnan(result.outputs[0].target)


def test_a_numpy_model_draws_the_same_numbers_as_a_cpp_one():
    ours, theirs = (telescope.diagnose(model, samples=20_011, finest=3) for model in (ladder, "calibration"))
    for own, built_in in zip(ours.levels, theirs.levels, strict=True):
        assert own.mean + own.variance == pytest.approx(built_in.mean + built_in.variance, rel=1e-10)
    slow = telescope.diagnose(ladder, slow=True, samples=50, finest=3)
    assert slow.estimate == pytest.approx(
        telescope.diagnose("calibration", samples=50, finest=3).estimate, rel=1e-10
    )
    assert list(Path().iterdir()) == []


def test_estimate_plan_and_resume():
    result = telescope.estimate(ladder, eps=0.02, out="run.h5")
    assert result.ok
    assert abs(result.estimate) < 0.08
    assert telescope.resume("run.h5", ladder, eps=0.004).rmse <= 0.004 * (1 + 1e-9)
    assert telescope.plan(ladder, eps=1e-4).status == "planned"
    with pytest.raises(telescope.InputError, match="the model has changed"):
        telescope.resume("run.h5", lambda level, random: (random.normal(), random.normal()), eps=0.001)


def test_a_missed_target_warns():
    with pytest.warns(telescope.ResultWarning, match="target-missed"):
        assert not telescope.estimate(ladder, eps=0.01, levels=3).ok
    with pytest.warns(telescope.ResultWarning, match="max_level="):
        assert "--max-level" not in repr(telescope.estimate(ladder, eps=0.05, max_level=2))


def test_a_models_exception_comes_back_with_its_traceback():
    def fragile(level, random):
        if level == 2 and random.first <= 19 < random.first + random.size:
            raise KeyError("no such mesh")
        return ladder(level, random)

    with pytest.raises(KeyError, match="no such mesh") as caught:
        telescope.estimate(fragile, eps=0.1)
    text = "".join(traceback.format_exception(caught.value))
    assert "in fragile" in text
    assert "level 2, sample 19" in text


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (lambda z: z, "the pair"),
        (lambda z: (z[:-1], z[:-1]), "of shape"),
        (lambda z: (z.mean(), z.mean()), "of shape"),
        (lambda z: (z, None), "coarse values"),
        (lambda z: (z + 1j, z), "real numbers"),
        (lambda z: (np.where(z > 1, np.nan, z), z), "is nan"),
        (lambda z: (np.ma.masked_greater(z, 1), z), "fine values is masked"),
        (lambda z: (z, [np.ma.masked_greater(z, 1)]), "coarse values is masked"),
        (lambda z: (list(np.ma.masked_greater(z, 1)), z), "fine values is masked"),
    ],
)
def test_wrong_values_are_named(values, message):
    with pytest.raises(telescope.ModelError, match=message):
        telescope.estimate(lambda level, random: values(random.normal()), eps=0.1)


def test_bad_input_is_a_value_error():
    with pytest.raises(ValueError, match=r"unknown option sigam= \(did you mean sigma=\?\)"):
        telescope.run("gbm", sigam=1, eps=1)
    with pytest.raises(ValueError, match="2 costs for 3 levels"):
        telescope.estimate(ladder, cost=[1, 2], levels=3, eps=1)


def test_a_mask_is_never_dropped():
    hidden = np.ma.array([1.0, 2.0, 4.0], mask=[False, True, False])
    nest = telescope.Nested(
        lambda random: random.normal(), lambda y, random: y + random.normal(), threshold=1
    )
    for name, job in {
        "strike": lambda: telescope.run("gbm", strike=hidden, eps=1),
        "sigma": lambda: telescope.run("gbm", sigma=hidden[1], eps=1),
        "eps": lambda: telescope.run("gbm", eps={"price": hidden[1]}),
        "cost": lambda: telescope.estimate(ladder, cost=hidden.__getitem__, levels=3, eps=1),
        "growth": lambda: telescope.Model(ladder, growth=hidden),
        "threshold": lambda: telescope.estimate(replace(nest, threshold=hidden[1]), eps=1),
    }.items():
        with pytest.raises(telescope.InputError, match=f"{name}: a value is masked"):
            job()
    with pytest.raises(telescope.ModelError, match="outer values is masked"):
        telescope.estimate(replace(nest, outer=lambda random: np.ma.log(random.normal())), eps=0.1)

    def gappy(level, random):
        return np.ma.array(random.normal(), mask=random.first + np.arange(random.size) == 19), None

    with pytest.raises(telescope.ModelError, match="sample 19: one of its fine values is masked"):
        telescope.estimate(gappy, levels=1, eps=0.1)


def test_a_mask_that_hides_nothing_is_fine():
    def wrapped(level, random):
        return [np.ma.array(values, mask=False) for values in ladder(level, random)]

    assert telescope.estimate(wrapped, eps=0.1).estimate == telescope.estimate(ladder, eps=0.1).estimate
    assert telescope.run("gbm", strike=np.ma.array([1.0, 100.25]), eps=np.array(0.1), out="run.h5").ok
    assert len(telescope.resume("run.h5", eps=0.05).outputs) == 2


def test_a_single_level_is_exact_unless_it_says_otherwise():
    assert telescope.estimate(ladder, levels=1, eps=0.1).ok
    with pytest.warns(telescope.ResultWarning, match="bias-unknown"):
        assert not telescope.estimate(ladder, levels=1, top_is_exact=False, eps=0.1).ok


def test_bounds_give_an_event_that_never_happened_an_error_bar():
    def failure(level, random):
        return random.normal() > 9, None

    result = telescope.estimate(failure, levels=1, bounds=(0, 1), eps=0.001)
    assert (result.ok, result.estimate) == (True, 0)
    assert 0 < result.rmse <= 0.001
    with pytest.warns(telescope.ResultWarning, match="no-variation"):
        telescope.estimate(failure, levels=1, eps=0.001)


def test_a_value_outside_the_bounds_is_a_failed_sample():
    with pytest.raises(telescope.ModelError, match=r"is outside bounds=\(-2, 2\)"):
        telescope.estimate(ladder, bounds=(-2, 2), eps=0.1)
    for bounds in [(1, 0), (0, math.inf), 1, (0, 1, 2)]:
        with pytest.raises(telescope.InputError, match="low < high"):
            telescope.Model(ladder, bounds=bounds)


def test_threads_run_save_and_load_at_once():
    def job(seed):
        result = (
            telescope.estimate(ladder, eps=0.1, seed=seed, out=f"{seed}.h5")
            if seed % 2
            else telescope.run("gbm", eps=0.05, seed=seed, out=f"{seed}.h5")
        )
        return result.estimate, telescope.load(Path(result.path).rename(f"kept-{seed}.h5")).estimate

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(job, range(16)))
    assert together == [job(seed) for seed in range(16)]


def test_a_random_cannot_outlive_its_call():
    kept = []
    telescope.estimate(lambda level, random: kept.append(random) or ladder(level, random), eps=0.5)
    with pytest.raises(RuntimeError, match="has returned"):
        kept[0].normal()


@pytest.mark.parametrize("work", ["while True: pass", "time.sleep(3600)", None])
def test_ctrl_c_saves_and_leaves_python_usable(work, start):
    call = "telescope.estimate(model, eps=1" if work else "telescope.run('gbm', eps=1e-6"
    script = f"""
import time, telescope
def model(level, random):
    {work}
try:
    {call}, out='run.h5', checkpoint_every=0.01)
except KeyboardInterrupt:
    print(telescope.load('run.h5').status, telescope.run('gbm', eps=0.1).status)
"""
    process = start([sys.executable, "-c", script])
    wait_for(Path("run.h5").exists)
    time.sleep(0.1)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=30) == ("stopped converged\n", "")
    assert process.returncode == 0


@pytest.mark.parametrize(("ranks", "sent"), [(0, signal.SIGUSR1), (0, signal.SIGTERM), (2, signal.SIGINT)])
def test_batch_signals_save_too(ranks, sent, start):
    script = (
        "import telescope; telescope.run('calibration', sleep=1, eps=1, out='run.h5', checkpoint_every=0.1)"
    )
    process = start(command("-c", script, program=sys.executable, ranks=ranks))
    wait_for(Path("run.h5").exists)
    process.send_signal(sent)
    process.communicate(timeout=30)
    assert ranks or process.returncode == 75
    assert telescope.load("run.h5").status == "stopped"


def test_a_model_is_not_called_while_an_abandoned_call_goes_on():
    busy, delays = threading.Lock(), [0.7]

    def model(level, random):
        assert not busy.locked()
        with busy:
            time.sleep(delays.pop() if delays else 0)
        return ladder(level, random)

    with pytest.warns(telescope.ResultWarning, match="stopped"):
        telescope.estimate(model, eps=0.5, time_limit=0.1)
    assert telescope.estimate(model, eps=0.5).ok


def test_darcy_example_alone_and_under_mpirun():
    alone, launched = (
        cli("-B", ROOT / "examples/darcy/in_python.py", program=sys.executable, ranks=ranks).stdout
        for ranks in (0, 3)
    )
    rows = re.findall(r"^  (?:flux|pressure) .*", alone, re.MULTILINE)
    assert re.findall(r"^  (?:flux|pressure) .*", launched, re.MULTILINE) == rows
    assert "on 3 workers" in launched
    assert [float(row.split()[1]) for row in rows] == pytest.approx([1, 0.5], abs=0.008)


@pytest.mark.parametrize(
    "line",
    [
        "telescope.estimate(lambda level, random: 1 / 0, eps=1)",
        "1 / telescope.rank(); telescope.run('gbm', eps=1)",
    ],
)
def test_an_exception_hangs_no_rank(line, start):
    process = start(command("-c", f"import telescope; {line}", program=sys.executable, ranks=2))
    assert "ZeroDivisionError" in process.communicate(timeout=60)[1]
    assert process.returncode != 0


def test_a_rank_that_exits_early_hangs_no_other(start):
    script = "import telescope, sys; telescope.rank() and sys.exit('no input'); telescope.run('gbm', eps=1)"
    process = start(command("-c", script, program=sys.executable, ranks=2))
    assert "no input" in process.communicate(timeout=60)[1]
    assert process.returncode != 0


def test_plots():
    plot = Path(sys.executable).with_name("telescope-plot")
    files = []
    for words in (
        "run gbm --eps 0.01",
        "run gbm --eps 0.1 --method mc",
        "plan heston --eps 0.001",
        "diagnose gbm --payoff digital",
        "run gbm --eps 1 --maturity 0",
    ):
        cli(f"{words} --out {len(files) + 1}.h5")
        files.append(f"{len(files) + 1}.h5")
        assert telescope.load(files[-1]).plot()._repr_png_().startswith(b"\x89PNG")
    for ending, mark in (("png", b"PNG"), ("svg", b"<svg"), ("pdf", b"%PDF")):
        cli(f"1.h5 2.h5 --out page.{ending}", program=plot)
        assert mark in Path(f"page.{ending}").read_bytes()[:400]
    assert "page.svg: not an HDF5 file" in cli("page.svg", program=plot, exits=2).stderr
