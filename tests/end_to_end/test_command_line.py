import json
import os
import pty
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import h5py
import pytest
from conftest import BUILD, FAULTY, PROGRAM, ROOT, bits, cli, command, report


@pytest.mark.parametrize(
    "job", ["gbm --eps 0.004 --variance-reduction none", "heston --payoff asian --eps 0.02 --plan frozen"]
)
def test_same_bits_on_any_ranks(job):
    expected = bits(report(f"run {job} --threads 1"))
    for ranks, more in [(1, ""), (2, ""), (3, "--threads 2 --unit-seconds 1e-4"), (7, "")]:
        result = report(f"run {job} {more}", ranks=ranks)
        assert bits(result) == expected
        assert {worker["rank"] for worker in result["worker_timing"]} == set(range(ranks))


def test_rank_zero_samples_too():
    result = report("run calibration --sleep 0.001 --finest 2 --budget 700 --threads 1", ranks=2)
    assert all(worker["samples"] > 0 for worker in result["worker_timing"])


@pytest.mark.parametrize(
    "model",
    [
        *(
            f"gbm --greeks --payoff {payoff}"
            for payoff in ("european", "asian", "lookback", "barrier", "digital")
        ),
        "heston --xi 1",
    ],
)
def test_same_bits_for_avx2_and_avx512(model):
    def on(vectors):
        return report(f"run {model} --rel-eps 0.001", env=os.environ | {"TELESCOPE_VECTORS": vectors})

    widest, narrower, scalar = on("avx512"), on("avx2"), on("none")
    assert scalar["outputs"][0]["estimate"] == pytest.approx(widest["outputs"][0]["estimate"], rel=0.005)
    if widest["vectors"] != "avx512":
        pytest.skip("this processor has no AVX-512")
    assert narrower["vectors"] == "avx2"
    assert bits(narrower) == bits(widest)


def test_the_file_is_plain_hdf5_with_all_that_json_has():
    result = report("run gbm --strike 90,100 --eps 0.01 --seed 18446744073709551615 --out call.h5")
    assert report("show call.h5") == result
    assert f"{result['levels'][0]['samples']}" in cli("show call.h5").stdout
    with h5py.File("call.h5") as file:
        assert (file.attrs["format"], file.attrs["format_version"]) == ("telescope-result", 1)
        assert file.attrs["seed"] == 2**64 - 1
        assert file.attrs["version"] == result["version"]
        assert list(file["outputs/name"].asstr()) == ["price_90", "price_100"]
        assert list(file["outputs/estimate"]) == [output["estimate"] for output in result["outputs"]]
        assert file["levels/variance"][:].tolist() == [level["variance"] for level in result["levels"]]
        assert file["options"].attrs["eps"] == 0.01
        assert not file["parameters"].attrs["greeks"]
        assert len(file["worker_timing/seconds"]) == result["workers"]
        names = set(file.attrs)
        file.visititems(lambda path, item: names.update([*path.split("/"), *item.attrs]))
    schema = (ROOT / "docs/result-file.md").read_text()
    own = set(result["parameters"]) | set(result["options"])
    assert [name for name in names - own if f"`{name}`" not in schema and f"`/{name}" not in schema] == []
    assert "price_90" in cli("call.h5", program="h5dump").stdout
    assert os.listdir() == ["call.h5"]


def test_a_file_of_format_1_opens_whole_and_resumes():
    shutil.copy(ROOT / "tests/data/format-1.h5", "old.h5")
    stored, shown = json.loads((ROOT / "tests/data/format-1.json").read_text()), report("show old.h5")

    def within(old, new):
        if isinstance(old, dict):
            return all(within(value, new[key]) for key, value in old.items())
        return len(old) == len(new) and all(map(within, old, new)) if isinstance(old, list) else old == new

    assert within(stored, shown)
    assert report("resume old.h5 --eps 0.004")["outputs"][1]["estimate"] == pytest.approx(
        5.7630879, abs=0.016
    )


def test_results_are_never_replaced_or_reused_by_accident():
    first, second = report("run gbm --eps 0.1"), report("run gbm --eps 0.1 --strike 120")
    assert sorted(os.listdir()) == ["gbm-1.h5", "gbm-2.h5"]
    assert "--out gbm-1.h5: the file exists" in cli("run gbm --eps 0.1 --out gbm-1.h5", exits=2).stderr
    cli("run gbm --eps 1e-13 --out gbm-1.h5 --overwrite", exits=2)
    assert "gbm-1-1.h5" in cli("run --eps 0.001 --out gbm-1.h5 --overwrite", program=FAULTY, exits=4).stderr
    assert report("show gbm-1.h5") == first
    assert bits(report("run gbm --eps 0.1 --strike 120 --out gbm-1.h5 --overwrite")) == bits(second)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run gbm --eps 0.1 --sig 0.3", "unknown option --sig (did you mean --sigma?)"),
        ("run gbm --eps 0.1 --sigma -0.2", "--sigma -0.2: must be at least 0"),
        ("run gbm --eps nan", "--eps nan"),
        ("run gbm --eps 0", "--eps 0: must be above 0"),
        ("run gbm --eps 0,01", "--eps 0,01"),
        ("run gbm --eps delta=0.1", "the model's outputs are price"),
        ("run gbm", "--eps"),
        ("run hestn --eps 1", "did you mean heston?"),
        ("rnu gbm", "unknown command 'rnu'"),
        ("run gbm --eps 1 --out no/such/folder.h5", "--out no/such/folder.h5: cannot be written"),
        ("run gbm --eps 1 --out .", "must name a file"),
        ("run gbm --eps 1 --coarsest 5 --finest 3", "--coarsest 5 is above --finest 3"),
        ("run gbm --eps 1 --threads 0", "--threads 0"),
        ("run gbm --eps 1 --confidence 95", "--confidence 95: must be below 1"),
        ("run gbm --eps 1 --time-limit -1", "--time-limit -1"),
        ("run gbm --eps 1e-11", "2^62"),
        ("show missing.h5", "missing.h5: No such file"),
        (f"resume {ROOT / 'README.md'}", "not an HDF5 file"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(words, message):
    done = cli(words, exits=2)
    assert message in done.stderr
    assert (done.stdout, len(done.stderr.splitlines()), os.listdir()) == ("", 1, [])


@pytest.mark.parametrize("options", ["--eps 1 --sigma -1", "--eps 1 --out no/file.h5", "--eps 1e-11"])
def test_only_one_rank_reports_bad_input(options):
    assert cli(f"run gbm {options}", ranks=3, exits=2).stderr.count("telescope: ") == 1


@pytest.mark.parametrize("ranks", [0, 3])
@pytest.mark.parametrize(
    ("fault", "cause"), [("nan", "the fine value of 'value' is nan"), ("throw", "the mesh is inside out")]
)
def test_a_failed_sample_ends_the_run_and_can_be_replayed(fault, cause, ranks):
    text = cli(f"run --fault {fault} --eps 0.001 --out run.h5", program=FAULTY, ranks=ranks, exits=4).stderr
    assert text.count(f"level 1, sample 777: {cause}") == 1
    assert report("show run.h5")["status"] == "failed"
    cli(re.search(r"faulty_models (replay .*)", text)[1], program=FAULTY, exits=4)
    cli("replay run.h5 --level 1 --sample 776", program=FAULTY)


@pytest.mark.parametrize(
    "job",
    [
        "calibration --known --coarsest 0",
        "gbm --min-samples 8 --pilot 8 --pilot-limit 8 --variance-reduction antithetic,control",
    ],
)
def test_replayed_samples_add_up_to_their_level(job):
    top = report(f"run {job} --eps 0.2 --finest 4 --out run.h5")["levels"][-1]
    samples = [report(f"replay run.h5 --level 4 --sample {i}")["outputs"][0] for i in range(top["samples"])]
    assert sum(s["fine"] - s["coarse"] for s in samples) / len(samples) == pytest.approx(
        top["mean"][0], rel=1e-10
    )


def test_a_missed_target_exits_3_and_keeps_the_result():
    assert "Raise --max-level" in cli("run gbm --eps 0.01 --max-level 2 --out run.h5", exits=3).stderr
    assert report("resume run.h5 --max-level 20")["status"] == "converged"


def test_config_file_and_command_line_agree():
    Path("job.ini").write_text("payoff = asian\nstrike = 95\neps = 0.5\nseed = 0\nquiet = true\n")
    assert bits(report("run gbm --config job.ini --eps 0.02")) == bits(
        report("run gbm --payoff asian --strike 95 --eps 0.02 --seed 0")
    )


def test_every_models_example_runs():
    Path("build").symlink_to(BUILD)
    names = [line.split()[0] for line in cli("models").stdout.splitlines()]
    assert {"gbm", "heston", "calibration", "plugin", "command"} <= set(names)
    for name in names:
        example = shlex.split(cli(f"run {name} --help").stdout.splitlines()[-1])
        assert "converged" in cli("", *example[1:]).stdout


def test_progress_is_a_line_in_a_log_and_a_bar_on_a_terminal():
    job = "run calibration --sleep 0.002 --finest 2 --budget 1500 --threads 2"
    assert re.fullmatch(r"(telescope: \d+%, .* gone, about .* left\n)+", cli(job).stderr)
    ours, theirs = pty.openpty()
    subprocess.run(command(job.replace("1500", "700")), stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    assert re.search(rb"\r\[#+\.*\] \d+%", os.read(ours, 1 << 16))


def test_memory_does_not_grow_with_the_samples():
    def peak_kilobytes(eps):
        return int(
            cli(
                f"-f %M {PROGRAM} run gbm --eps {eps} --variance-reduction none --quiet", program="time"
            ).stderr
        )

    small, large = peak_kilobytes(0.01), peak_kilobytes(0.0007)
    assert large < min(small + 4000, 100_000)


def test_the_table_shows_the_defaults_that_were_used():
    table = cli("run gbm --s0 52 --strike 55 --payoff barrier --eps 0.01").stdout
    assert "--barrier 85" in table and "--direction down" in table and "--greeks" not in table


def test_a_diagnosis_of_dear_levels_takes_fewer_samples():
    assert report("diagnose credit-spde --finest 4")["levels"][0]["samples"] < 20_000
    assert report("diagnose gbm")["levels"][0]["samples"] == 204_800
