"""Models behind UM-Bridge servers."""

import math
import queue
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from . import _core
from .model import Model

Config = Mapping[str, Any]
Value = TypeVar("Value")


def _within(timeout: float | None, call: Callable[[], Value]) -> Value:
    """The client has no time-out, so it is left behind on a thread that cannot hold up the exit."""
    if timeout is None:
        return call()
    future: Future[Value] = Future()

    def work() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    try:
        return future.result(timeout)
    except TimeoutError:
        raise TimeoutError(f"no reply within sample_timeout={timeout} seconds") from None


class _Servers:
    """This rank's share of the servers. Each evaluates one request at a time."""

    def __init__(
        self, urls: Sequence[str], name: str, configs: Sequence[Config], retries: int, timeout: float | None
    ) -> None:
        self.configs = [dict(config) for config in configs]
        self.retries, self.timeout = retries, timeout
        self.idle: queue.Queue[Any] = queue.Queue()
        self.urls = urls[_core.rank() :: _core.size()] or [urls[_core.rank() % len(urls)]]
        for url in self.urls:
            try:
                client, self.inputs, outputs = _within(timeout, partial(self._connect, url, name))
            except Exception as error:
                raise _core.InputError(f"{url}: cannot use the model {name!r} there: {error}") from error
            self.idle.put(client)
        if len(set(outputs)) != 1:
            raise _core.InputError(f"configs: the levels give different numbers of outputs, {outputs}")
        self.outputs = outputs[0]

    def _connect(self, url: str, name: str) -> tuple[Any, list[list[int]], list[int]]:
        import umbridge  # an optional dependency

        client = umbridge.HTTPModel(url, name)
        return (
            client,
            [client.get_input_sizes(config) for config in self.configs],
            [sum(client.get_output_sizes(config)) for config in self.configs],
        )

    def _attempt(self, level: int, vectors: list[list[float]]) -> list[float]:
        client = self.idle.get()
        try:
            reply = _within(self.timeout, lambda: client(vectors, self.configs[level]))
        finally:
            self.idle.put(client)
        values = [value for vector in reply for value in vector]
        if len(values) != self.outputs or not all(
            isinstance(v, int | float) and math.isfinite(v) for v in values
        ):
            raise ValueError(f"{client.url} replied {reply!r:.200}, not {self.outputs} finite numbers")
        return values

    def evaluate(self, level: int, vectors: list[list[float]]) -> list[float]:
        """A failed call is tried again on the same inputs: a fresh draw would bias the answer."""
        vectors = [vector[:size] for vector, size in zip(vectors, self.inputs[level], strict=True)]
        for _ in range(self.retries):
            try:
                return self._attempt(level, vectors)
            except Exception:
                continue
        return self._attempt(level, vectors)


def umbridge_model(
    urls: str | Sequence[str],
    name: str,
    configs: Sequence[Config],
    *,
    retries: int = 2,
    sample_timeout: float | None = None,
    **fields: Any,
) -> Model:
    """A model whose level l is the served model `name` under `configs[l]`.

    Its inputs are standard normals; the coarse call gets the first entries of each of the fine call's
    vectors. Other keywords are the fields of `Model`.
    """
    if not urls or not configs:
        raise _core.InputError("umbridge_model needs at least one URL and one config")
    servers = _Servers(
        [urls] if isinstance(urls, str) else list(urls), name, configs, retries, sample_timeout
    )

    def sample(level: int, random: _core.Random) -> tuple[list[float], list[float] | None]:
        below = servers.inputs[level - 1 if random.coupled else level]
        sizes = map(max, servers.inputs[level], below)
        vectors = [random.normal(size)[:, 0].tolist() for size in sizes]
        return servers.evaluate(level, vectors), servers.evaluate(
            level - 1, vectors
        ) if random.coupled else None

    names = ["value"] if servers.outputs == 1 else [f"value_{k}" for k in range(servers.outputs)]
    defaults: dict[str, Any] = {
        "outputs": names,
        "levels": len(configs),
        "slow": True,
        "threads": len(servers.urls),
    }
    return Model(sample, **(defaults | fields))
