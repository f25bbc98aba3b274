"""Draws accuracy against time, from the figures that `benchmarks.speed` and `training.evaluate` print."""

from __future__ import annotations

import argparse
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.chart", description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("systems", nargs="+", metavar="NAME=MS[,RATE]", help="one without a rate is a line")
    arguments = parser.parse_args()
    figure = Figure((6.4, 3.4), layout="constrained")
    axes = figure.subplots()
    for number, system in enumerate(arguments.systems):
        name, _, figures = system.rpartition("=")
        time, *rate = map(float, figures.split(","))
        if rate:
            axes.plot(time, rate[0], "o", color=f"C{number}", label=name)
        else:
            axes.axvline(time, linestyle="--", color=f"C{number}", label=name)
    axes.set(
        xscale="log", xlabel="Milliseconds for a scan, on two cores", ylabel="Diagram rate on FC_A test, %"
    )
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.margins(0.12, 0.3)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(arguments.out, dpi=110)


if __name__ == "__main__":
    main()
