import re
import socket
import sys

import pytest
from conftest import ROOT, cli, wait_for

import telescope

# The package's server listens on every interface; ours keep to loopback.
ON_LOOPBACK = """
import functools, runpy, sys
from aiohttp import web
web.run_app = functools.partial(web.run_app, host="127.0.0.1")
sys.argv.pop(0)
sys.path.insert(0, sys.argv[0].rpartition("/")[0])
runpy.run_path(sys.argv[0], run_name="__main__")
"""
FLAKY = """
import sys, time, umbridge
class Flaky(umbridge.Model):
    calls = 0
    def get_input_sizes(self, config): return [1, config["Fidelity"]]
    def get_output_sizes(self, config): return [1]
    def supports_evaluate(self): return True
    def __call__(self, vectors, config):
        self.calls += 1
        value = vectors[0][0] + sum(x / 2**k for k, x in enumerate(vectors[1], 1))
        if self.calls % config["every"] == 0:
            time.sleep(2 if config["fault"] == "stall" else 0)
            value = float("nan") if config["fault"] == "nan" else 1 / 0
        return [[value]]
umbridge.serve_models([Flaky("flaky")], int(sys.argv[1]))
"""


@pytest.fixture
def serve(start):
    def begin(script):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        start([sys.executable, "-B", "-c", ON_LOOPBACK, str(script), str(port)])

        def listening():
            with socket.socket() as client:
                return client.connect_ex(("127.0.0.1", port)) == 0

        wait_for(listening)
        return f"http://127.0.0.1:{port}"

    return begin


def test_darcy_example_on_two_servers(serve):
    urls = [serve(ROOT / "examples/darcy/server.py") for _ in range(2)]
    outputs = [
        cli("", ROOT / "examples/darcy/served.py", *urls, program=sys.executable, ranks=ranks).stdout
        for ranks in (0, 2)
    ]
    assert all("on 2 workers" in output and "converged" in output for output in outputs)
    (flux,) = {re.search(r"flux +(\S+)", output)[1] for output in outputs}
    assert float(flux) == pytest.approx(1, abs=0.12)


def test_failures_are_retried_and_never_dropped(serve, tmp_path):
    (tmp_path / "flaky.py").write_text(FLAKY)
    url = serve(tmp_path / "flaky.py")

    def estimate(fault, every, **options):
        configs = [{"Fidelity": n, "fault": fault, "every": every} for n in (1, 2)]
        return telescope.estimate(
            telescope.umbridge_model(url, "flaky", configs, top_is_exact=True, **options), eps=0.3, quiet=True
        )

    expected = estimate("nan", 10**9).estimate
    assert estimate("nan", 5).estimate == estimate("raise", 5).estimate == expected
    with pytest.raises(ValueError, match=r"level \d, sample 0"):
        estimate("nan", 1)
    with pytest.raises(telescope.InputError, match="flakey"):
        telescope.umbridge_model(url, "flakey", [{}])
    with pytest.raises(TimeoutError, match="sample_timeout"):
        estimate("stall", 1, sample_timeout=0.5, retries=0)
