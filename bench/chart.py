"""Draws the README's chart from the first table of doc/performance.md."""

from pathlib import Path

import matplotlib.pyplot as plt

DOC = Path(__file__).resolve().parent.parent / "doc"
SERIES = {"neurobatch": "#1f6fb2", "hand-written CUDA": "#8a939b", "JAX": "#d9a441"}


def read_speeds() -> dict[str, list[float]]:
    """Of the workloads that have a hand-written kernel."""
    table = (DOC / "performance.md").read_text().split("| Workload |")[1].split("\n\n")[0]
    rows = [[cell.strip(" `") for cell in line.split("|")[1:5]] for line in table.splitlines()[2:]]
    return {row[0]: [float(cell) for cell in row[1:]] for row in rows if all(row)}


def main() -> None:
    speeds = read_speeds()
    figure, axes = plt.subplots(figsize=(7.5, 2.9), layout="constrained")
    for k, (label, colour) in enumerate(SERIES.items()):
        places = [place + 0.27 * (k - 1) for place in range(len(speeds))]
        bars = axes.bar(places, [row[k] / row[1] for row in speeds.values()], 0.26, label=label, color=colour)
        axes.bar_label(bars, [f"{row[k]:.0f}" for row in speeds.values()], fontsize=8)
    axes.set_xticks(range(len(speeds)), list(speeds))
    axes.set(ylabel="speed over hand-written CUDA", ylim=(0, 1.7))
    axes.set_title("One H200; the numbers are $10^9$ neuron-ticks a second", fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(ncols=3, frameon=False, loc="upper right", fontsize=9)
    figure.savefig(DOC / "images/speed.png", dpi=100)


if __name__ == "__main__":
    main()
