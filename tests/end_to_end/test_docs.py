"""The commands, the code and the links that the manual shows."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from conftest import BUILD, ROOT, cli

PAGES = {
    str(page.relative_to(ROOT)): page.read_text()
    for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
}
RUN_HERE = r"cd |mpirun |telescope |build/telescope |tools/scaling/study\.py "
# CI itself is these, test_examples.py installs, and test_slurm.py submits each job script.
RUN_ELSEWHERE = r"\.ci/run|tools/(quickstart|test|lint|sanitize)\.sh|cmake |pip install |sbatch "
# These take many minutes, or need the network.
NOT_RUN = (
    r"tools/benchmark\.sh|tools/scaling/simulate\.py|tools/install-packages\.sh benchmark|conda |git clone "
)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


def commands(page, pattern=""):
    prose = re.sub(r"```.*?```", "", PAGES[page], flags=re.DOTALL)
    return [
        line
        for line in re.findall(r"^    ([!-~].*)", prose, re.MULTILINE)
        if re.match(pattern, line) and "→" not in line
    ]


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page, RUN_HERE)])
def test_the_commands_run(page):
    Path("build").symlink_to(BUILD)
    Path("tools").symlink_to(ROOT / "tools")
    shutil.copytree(ROOT / "examples", "examples")
    path = f"{BUILD}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    script = "\n".join(commands(page, RUN_HERE))
    cli(
        "-ec", script, program="sh", env=os.environ | {"PATH": path, "OMPI_MCA_rmaps_base_oversubscribe": "1"}
    )


def test_no_command_is_overlooked():
    for page in PAGES:
        assert commands(page) == commands(page, f"{RUN_HERE}|{RUN_ELSEWHERE}|{NOT_RUN}"), page


@pytest.mark.parametrize("page", ["nested", "methods", "your-own-model"])
def test_the_python_examples_run(page):
    (script,) = blocks(f"docs/{page}.md", "python")
    printed = cli("-Werror -c", script, program=sys.executable).stdout
    assert ("Output(name='price_90'" if page == "your-own-model" else "converged") in printed


def test_the_config_file_and_the_reader_of_results_run():
    Path("job.ini").write_text(*blocks("docs/command-line.md", "ini"))
    assert "vega_110" in cli("run gbm --config job.ini --out call.h5").stdout
    assert "converged" in cli("-c", *blocks("docs/result-file.md", "py"), program=sys.executable).stdout


@pytest.mark.parametrize("page", PAGES)
def test_the_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), name
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
