"""Draws the README's chart from the first table of doc/performance.md."""

from pathlib import Path

import matplotlib.pyplot as plt

DOC = Path(__file__).resolve().parent.parent / "doc"
PEERS = {"over hand-written CUDA": "#8a939b", "over JAX": "#1f6fb2"}


def read_ratios() -> dict[str, list[str]]:
    """By workload. A peer that does not run it has an empty cell."""
    table = (DOC / "performance.md").read_text().split("| Workload |")[1].split("\n\n")[0]
    rows = [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]
    return {row[0]: row[-2:] for row in rows}


def main() -> None:
    ratios = read_ratios()
    figure, axes = plt.subplots(figsize=(8.5, 3.2), layout="constrained")
    for k, (label, colour) in enumerate(PEERS.items()):
        cells = {place + 0.4 * k - 0.2: row[k] for place, row in enumerate(ratios.values()) if row[k]}
        heights = [float(cell) - 1 for cell in cells.values()]
        bars = axes.bar(list(cells), heights, 0.38, bottom=1, label=label, color=colour)
        axes.bar_label(bars, list(cells.values()), fontsize=7)
    axes.axhline(1, color="black", linewidth=0.8)
    axes.set(ylabel="neurobatch's speed, on one H100", yscale="log", ylim=(0.35, 45))
    axes.set_yticks([0.5, 1, 2, 5, 10, 20], ["0.5", "1", "2", "5", "10", "20"])
    axes.set_xticks(range(len(ratios)), list(ratios), rotation=30, ha="right")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(ncols=2, frameon=False, loc="upper right", fontsize=9)
    figure.savefig(DOC / "images/speed.png", dpi=100)


if __name__ == "__main__":
    main()
