"""The commands. Keywords are the command line's options, with _ for -.

Each also takes `comm`, an mpi4py communicator whose ranks share the job: by default all that were launched.
With `comm=MPI.COMM_SELF` each rank runs a job of its own.
"""

import atexit
import dataclasses
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from . import _core
from .masks import refuse_masked
from .model import Function, Model
from .nested import Nested
from .result import Result

Own = Model | Function | Nested
_MODEL_FIELDS = {field.name for field in dataclasses.fields(Model)}


class ResultWarning(RuntimeWarning):
    """The run missed its target, stopped early, or found something wrong with the model."""


def run(model: str, **options: Any) -> Result:
    """Runs a built-in model, as in `run("gbm", payoff="asian", eps=0.001)`."""
    return _execute("run", model, options)


def estimate(model: Own, **options: Any) -> Result:
    """Runs a Python model. With a bare function, the fields of `Model` may be given as keywords too."""
    return _execute("run", model, options)


def plan(model: str | Own, **options: Any) -> Result:
    """The pilot alone: the levels, samples and core-seconds that a run would need."""
    return _execute("plan", model, options)


def diagnose(model: str | Own, **options: Any) -> Result:
    """A convergence table with a fixed number of samples on each level."""
    return _execute("diagnose", model, options)


def resume(file: str | os.PathLike[str], model: Own | None = None, **options: Any) -> Result:
    """Finishes a stopped run, or takes a finished one to a new target. A Python model must be given again."""
    return _execute("resume", model, options, os.fspath(file))


def _words(options: Mapping[str, Any]) -> list[str]:
    words = []
    for name, value in options.items():
        option = "--" + name.replace("_", "-")
        if getattr(value, "shape", None) == ():  # a NumPy scalar, or an array of no axes
            value = value[()]
        if isinstance(value, Mapping):
            words += [f"{option}={key}={item}" for key, item in value.items()]
        elif isinstance(value, Iterable) and not isinstance(value, str):
            items = [f"{option}={item}" for item in value]
            if not items:
                raise _core.InputError(f"{name}: the list is empty")
            words += items
        elif value is True:
            words.append(option)
        elif value is not None and value is not False:
            words.append(f"{option}={value}")
    return words


def _as_model(model: Model | Function, options: dict[str, Any]) -> Model:
    """Moves the model's fields out of the options."""
    names = _MODEL_FIELDS & options.keys()
    if isinstance(options.get("cost"), str):  # "declared" or "measured" is for the engine
        names.remove("cost")
    fields = {name: options.pop(name) for name in names}
    whole = dataclasses.replace(model, **fields) if isinstance(model, Model) else Model(model, **fields)
    options["threads"] = whole.threads
    return whole


def _handle(comm: Any) -> int | None:
    """A communicator as the engine takes it."""
    if comm is None:
        return None
    if not hasattr(comm, "Is_inter"):
        raise _core.InputError(f"comm={comm!r}: must be an mpi4py communicator, such as MPI.COMM_SELF")
    if not comm or comm.Is_inter():
        raise _core.InputError("comm: must be an intracommunicator that this rank belongs to")
    return _core.alone if comm.size == 1 else int(comm.py2f())


@contextmanager
def _saving_on_batch_signals() -> Iterator[None]:
    """TERM and USR1 would end Python at once. As exceptions they let the run save first, as Ctrl-C does."""
    in_main = threading.current_thread() is threading.main_thread()
    ours = [s for s in (signal.SIGTERM, signal.SIGUSR1) if in_main and signal.getsignal(s) == signal.SIG_DFL]
    for number in ours:
        signal.signal(number, lambda *_: sys.exit(75))
    try:
        yield
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)


def _execute(command: str, model: str | Own | None, options: dict[str, Any], file: str = "") -> Result:
    comm = options.pop("comm", None)
    handle = _handle(comm)
    refuse_masked(options | (vars(model) if isinstance(model, Nested) else {}))
    if not (model is None or isinstance(model, str | Nested)):
        model = _as_model(model, options)
    if handle == _core.alone and isinstance(model, Model | Nested) and command != "resume":
        # With one block to a unit, timings cannot change the order of the calls. So a solver may span ranks
        # that each run this same job.
        options.setdefault("unit_seconds", 1e-9)
    try:
        with _saving_on_batch_signals():
            parts, notes = _core.execute(command, model, _words(options), file, handle)
    except _core.ModelError as failure:
        # Several ranks must all raise the same thing; alone, the model's own exception is more use.
        if failure.__cause__ is None or (_core.size() if comm is None else comm.size) > 1:
            raise
        original = failure.__cause__
        original.add_note(str(failure).splitlines()[0].rstrip(": "))
    else:
        result = Result(*parts)
        if (_core.rank() if comm is None else comm.rank) == 0:
            stopped = {"stopped": "the time limit came first"} if result.status == "stopped" else {}
            for code, message in [*stopped.items(), *notes, *result.warnings]:
                warnings.warn(f"[{code}] {message}", ResultWarning, stacklevel=3)
        return result
    raise original


@atexit.register
def _shut_down() -> None:
    # A script that failed on one rank must not wait for the others: ending without MPI_Finalize ends them.
    if not hasattr(sys, "last_value") or hasattr(sys, "ps1"):
        _core.shut_down()
