"""What docs/architecture.md says of the source tree."""

import re

from conftest import ROOT


def includes(path):
    return re.findall(r'^#include [<"](.*)[>"]', path.read_text(), re.MULTILINE)


def test_includes_run_one_way():
    rows = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    order = [folder for row in rows for folder in re.findall(r"`(\w+)`", row)]
    assert sorted(order) == sorted(folder.name for folder in (ROOT / "src").iterdir())
    for path in ROOT.glob("src/*/*"):
        own = path.parent.name
        allowed = ["models"] if own == "models" else order[order.index(own) :]
        used = {name.split("/")[0] for name in includes(path)} & set(order)
        assert used <= set(allowed), path
    for path in ROOT.glob("include/**/*.hpp"):
        assert not {name.split("/")[0] for name in includes(path) if "/" in name} & set(order), path


def test_mpi_and_hdf5_each_stay_in_one_folder():
    for header, folder in [("mpi.h", "runtime"), ("hdf5.h", "store")]:
        assert {path.parent.name for path in ROOT.glob("src/*/*") if header in includes(path)} == {folder}
