"""One page of diagnostics for one or more result files."""

import argparse
import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter

from .result import Level, Result, load


class _Page(Figure):
    """Shows itself in a notebook, with no need for pyplot."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def _by_level(axes: Axes, title: str) -> None:
    axes.set(title=title, xlabel="level", yscale="log")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _positive(values: Sequence[float]) -> np.ndarray:
    sizes = np.abs(values)
    return np.where(sizes > 0, sizes, np.nan)


def _line(
    axes: Axes, terms: Sequence[Level], field: str, rates: dict[str, Any], rate: str, name: str
) -> None:
    """Corrections against their level, with the fitted slope."""
    levels = np.array([term.level for term in terms])
    sizes = _positive([getattr(term, field)[0] for term in terms])
    (drawn,) = axes.plot(levels, sizes, "o-", label=name)
    if np.isfinite(rates[rate]) and np.isfinite(sizes).any():
        # The rate is for each step of the chain, whatever its levels are numbered.
        line = 2.0 ** (-rates[rate] * np.arange(len(terms)))
        label = f"{'α' if rate == 'alpha' else 'β'} = {rates[rate]:.2f} ± {rates[rate + '_error']:.2f}"
        axes.plot(
            levels,
            line * np.nanmedian((sizes / line)[-6:]),
            "--",
            color=drawn.get_color(),
            linewidth=1,
            label=label,
        )


def _decay(axes: Axes, result: Result, field: str, rate: str, title: str) -> None:
    for d, rates in enumerate(result.data["direction_rates"]):
        axis = [term for term in result.levels if 0 < term.index[d] == sum(term.index)]
        _line(axes, axis, field, rates, rate, f"direction {d + 1}")
    if not result.data["direction_rates"]:
        values = _positive([getattr(level, "fine_" + field)[0] for level in result.levels])
        axes.plot([level.level for level in result.levels], values, "s-", color="0.6", label="$P_l$")
        _line(axes, result.levels[1:], field, result.rates, rate, "$P_l - P_{l-1}$")
    _by_level(axes, title)
    axes.legend()


def _index_set(axes: Axes, result: Result) -> None:
    """Over the first two directions, summed over any others."""
    samples = np.zeros(np.max([term.index[:2] for term in result.levels], axis=0) + 1)
    for term in result.levels:
        samples[term.index[0], term.index[1]] += term.samples
    image = axes.imshow(np.ma.masked_equal(samples.T, 0), origin="lower", aspect="auto", norm="log")
    axes.figure.colorbar(image, label="samples")
    axes.set(title="The index set", xlabel="direction 1", ylabel="direction 2")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))


def _samples(axes: Axes, result: Result) -> None:
    levels = [level.level for level in result.levels]
    samples = np.array([level.samples for level in result.levels], dtype=float)
    costs = np.array([level.cost for level in result.levels])
    weights = np.sqrt([level.variance[0] for level in result.levels] / costs)
    axes.plot(levels, samples, "o", label="planned" if result.data["command"] == "plan" else "taken")
    if weights.any():
        optimum = _positive(weights * (samples @ costs) / (weights @ costs))
        axes.plot(
            levels,
            optimum,
            "k_" if result.levels[0].index else "k--",
            linewidth=1,
            label=r"optimum, $\propto\sqrt{V_l/C_l}$",
        )
    _by_level(axes, "Samples")
    axes.legend()


def _kurtosis(axes: Axes, result: Result) -> None:
    axes.plot(
        [level.level for level in result.levels],
        [level.kurtosis[0] for level in result.levels],
        "o" if result.levels[0].index else "o-",
    )
    axes.axhline(3, color="0.6", linewidth=1, label="normal")
    _by_level(axes, "Kurtosis")
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.set_ylim(1, max(100, axes.get_ylim()[1]))
    axes.legend()


def _history(axes: Axes, result: Result) -> None:
    output, stages = result.outputs[0], result.data["history"]
    axes.set(title="The estimate as the run went on", xlabel="cost", xscale="log")
    if not stages or not output.std_error > 0:
        return
    cost, estimate, error = (
        np.array([stage[key] for stage in stages]) for key in ("cost", "estimate", "std_error")
    )
    half_width = error * (output.interval[1] - output.interval[0]) / (2 * output.std_error)
    label = f"{100 * result.data['options']['confidence']:g}% interval"
    axes.fill_between(
        cost, estimate - half_width, estimate + half_width, alpha=0.25, linewidth=0, label=label
    )
    axes.errorbar(cost[-1], estimate[-1], half_width[-1], color="C0")
    axes.plot(cost, estimate, ".-")
    axes.axhline(output.estimate, color="0.6", linewidth=1)
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_xlim(left=min(cost[0] / 1.2, cost[-1] / 12))  # so that a power of ten is in view
    axes.legend()


def _consistency(axes: Axes, result: Result) -> None:
    axes.axhspan(-3, 3, color="0.92")
    axes.plot(
        [level.level for level in result.levels], [level.inconsistency[0] for level in result.levels], "o"
    )
    axes.set(title="Coarse mean less the fine mean below", xlabel="level", ylabel="standard errors")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _boundary(axes: Axes, result: Result) -> None:
    time, low, high = (
        np.array([point[key] for point in result.data["boundary"]]) for key in ("time", "low", "high")
    )
    axes.plot(time, low, "C0.-", time, high, "C0.-", markersize=3)
    bottom, top = axes.get_ylim()
    room = (top - bottom) / 4
    axes.fill_between(
        time,
        np.nan_to_num(low, nan=bottom - room),
        np.nan_to_num(high, nan=top + room),
        alpha=0.25,
        linewidth=0,
        label="exercise",
    )
    axes.set(title="The learnt boundary", xlabel="time", ylim=(bottom - room, top + room))
    axes.legend()


def _label(result: Result, all_results: Sequence[Result]) -> str:
    """The method, and whatever else sets this run's series apart."""

    def settings(one: Result) -> dict[str, object]:
        return {
            "model": one.data["model"],
            **{key: one.data["options"][key] for key in ("plan", "sampler")},
            **one.data["parameters"],
        }

    own = settings(result)
    differing = [
        f"{k}={v}" for k, v in own.items() if any(settings(other).get(k) != v for other in all_results)
    ]
    method = {"mc": "plain MC", "mlmc": "MLMC", "mimc": "MIMC"}[result.data["options"]["method"]]
    return " ".join([method, *differing])


def _literal(text: str) -> str:
    return text.replace("$", r"\$")


def _eps(result: Result) -> float:
    output = result.outputs[0]
    return output.target if output.rmse <= output.target else output.rmse


def draw_costs(axes: Axes, results: Sequence[Result]) -> None:
    """ε²·cost against ε. Plain Monte Carlo is a forecast unless one of the results measured it."""
    series: dict[str, list[Result]] = {}
    for result in sorted(results, key=_eps):
        series.setdefault(_literal(_label(result, results)), []).append(result)
    measured = any(result.data["options"]["method"] == "mc" for result in results)
    for label, runs in series.items():
        eps = np.array([_eps(run) for run in runs])
        (line,) = axes.loglog(eps, eps**2 * [run.cost for run in runs], "o-", label=label)
        if not measured:
            plain = eps**2 * [run.data["single_level_cost"] for run in runs]
            axes.loglog(
                eps,
                plain,
                "s:",
                color=line.get_color(),
                label="plain MC (forecast)" + label[len("MLMC") :],
            )
    axes.set(title="Cost against error", xlabel="ε", ylabel="ε² × cost")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.legend()


def page(results: Sequence[Result]) -> Figure:
    """The first output of the most accurate result; with several, their costs too."""
    for result in results:
        if not result.levels:
            raise ValueError(f"{result.path or 'the result'}: no round of samples has finished yet")
    best = min(results, key=lambda result: (len(result.levels) == 1, np.nan_to_num(result.rmse, nan=np.inf)))
    figure = _Page(figsize=(13, 7.5), layout="constrained")
    panels = list(figure.subplot_mosaic("abc;def").values())
    _decay(panels[0], best, "mean", "alpha", "|Mean|")
    _decay(panels[1], best, "variance", "beta", "Variance")
    _samples(panels[2], best)
    _kurtosis(panels[3], best)
    _history(panels[4], best)
    if len(results) > 1:
        draw_costs(panels[5], results)
    elif best.levels[0].index:
        _index_set(panels[5], best)
    elif best.data["boundary"]:
        _boundary(panels[5], best)
    else:
        _consistency(panels[5], best)

    output = best.outputs[0]
    notes = ", ".join([best.status, *dict.fromkeys(code for code, _ in best.warnings)])
    errors = f"standard error {output.std_error:.2g}, bias {output.bias:.2g}"
    figure.suptitle(
        _literal(f"{best.data['model']}: {output.name} = {output.estimate:.7g}, {errors} ({notes})")
    )
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(prog="telescope-plot", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument(
        "-o", "--out", type=Path, help="a .png, .svg or .pdf file (default: the first FILE, as .png)"
    )
    arguments = parser.parse_args()
    out = arguments.out or arguments.files[0].with_suffix(".png")
    if out.suffix.lower() not in (".png", ".svg", ".pdf"):
        parser.error(f"--out {out}: must end in .png, .svg or .pdf")
    try:
        page([load(file) for file in arguments.files]).savefig(out, dpi=100)
    except (OSError, ValueError) as error:
        print(f"telescope-plot: {error}", file=sys.stderr)
        sys.exit(1 if isinstance(error, OSError) else 2)
    print(out)
