"""The commands and the code that the manual shows."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from conftest import BUILD, ROOT, cli


@pytest.mark.parametrize("page", ["README.md", "docs/command-line.md", "docs/your-own-model.md"])
def test_the_commands_run(page):
    lines = re.findall(
        r"^    ((?:cd|mpirun|telescope|build/telescope) .*)", (ROOT / page).read_text(), re.MULTILINE
    )
    assert len(lines) >= 3
    Path("build").symlink_to(BUILD)
    shutil.copytree(ROOT / "examples", "examples")
    path = f"{BUILD}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    cli(
        "-ec",
        "\n".join(lines),
        program="sh",
        env=os.environ | {"PATH": path, "OMPI_MCA_rmaps_base_oversubscribe": "1"},
    )


@pytest.mark.parametrize("page", ["nested", "methods"])
def test_the_python_examples_converge(page):
    (script,) = re.findall(r"```python\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL)
    assert "converged" in cli("-Werror -c", script, program=sys.executable).stdout


def test_the_python_example_and_the_config_file_run():
    (script,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/your-own-model.md").read_text(), re.DOTALL)
    assert "Output(name='price_90'" in cli("-c", script, program=sys.executable).stdout
    (config,) = re.findall(r"```ini\n(.*?)```", (ROOT / "docs/command-line.md").read_text(), re.DOTALL)
    Path("job.ini").write_text(config)
    assert "vega_110" in cli("run gbm --config job.ini").stdout
