"""A run's losses, as a table and as a picture."""

from __future__ import annotations

import csv
from pathlib import Path

from matplotlib.figure import Figure


def save_curves(history: list[dict[str, float]], folder: Path) -> None:
    columns = list(dict.fromkeys(name for record in history for name in record))
    with (folder / "losses.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, columns)
        table.writeheader()
        table.writerows(history)
    figure = Figure((10, 6))
    axes = figure.subplots()
    for index, name in enumerate(columns[1:]):
        points = [(record["step"], record[name]) for record in history if name in record]
        axes.plot(*zip(*points), label=name, linestyle="-" if index < 10 else "--")
    axes.set(xlabel="step", ylabel="loss", yscale="log")
    figure.subplots_adjust(right=0.78)
    figure.legend(loc="center right")
    figure.savefig(folder / "losses.png")
