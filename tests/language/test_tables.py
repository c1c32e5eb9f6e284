"""Random tables, written as labs and instruments write them: read right, and never misread in silence once damaged."""

import random
import subprocess
from dataclasses import dataclass

import numpy as np
import pytest
from paths import BUILD

NAMES = ["gain", "cell.a", "tau", "I_pA", "syn.w[0,2]", "Na", "g2"]
LABELS = ["V1", "fast", "ctrl", "L5b", "größer", "e", "TTX_2uM", "cell7"]
PREAMBLES = ["Recording of cell 7", "Exported 2024-01-02 12:00", "Rate{0}10000", "Gain{0}2.5", "# in ms", "", "Notes"]
TRAILERS = ["End of the export, checked by nobody at all", "END", "# 3 rows", ""]
SLIPS = ["", "NaN", "NA", "l0", "O.5", "3 mV", "1..2", "#DIV/0!", "n/a", "-", "oops"]


@dataclass
class Table:
    values: np.ndarray
    names: list
    labels: list
    header: list
    rows: list
    separator: str
    above: list
    below: list

    def text(self):
        lines = [self.separator.join(cells) for cells in [self.header, *self.rows]]
        return "\n".join([*self.above, *lines, *self.below]) + "\n"


def random_table(rng):
    count, separator = rng.randint(2, 6), rng.choice(",;\t ")
    names = rng.sample(NAMES, rng.randint(1, 4))
    values = np.array([[rng.randint(-99, 99) / rng.choice([1, 4]) for _ in names] for _ in range(count)])
    mark = rng.choice(".,") if separator in ";\t" and len(names) > 1 else "."
    header, rows = list(names), [[f"{x:g}".replace(".", mark) for x in row] for row in values]
    labels = rng.choices(LABELS, k=count) if rng.random() < 0.6 else []
    if labels:
        place = rng.randint(0, len(names))
        for row, label in zip([header, *rows], ["kind", *labels], strict=True):
            row.insert(place, rng.choice(['"{}"', "{}"]).format(label))
    above = [line.format(separator) for line in rng.sample(PREAMBLES, rng.randint(0, 3))]
    return Table(values, names, labels, header, rows, separator, above, rng.sample(TRAILERS, rng.randint(0, 2)))


def read(path, table, *words):
    path.write_text(table.text(), encoding="utf-8")
    return subprocess.run([BUILD / "tests/tools/read_data", path, *words], encoding="utf-8", capture_output=True)


def numbers(result):
    shape, _, values, *_ = result.stdout.splitlines()
    return np.array(values.split(), float).reshape([int(n) for n in shape.strip("[]").split(",")]).tolist()


@pytest.mark.parametrize("seed", range(3))
def test_a_table_is_found_between_its_preamble_and_its_trailer(tmp_path, seed):
    rng = random.Random(seed)
    for _ in range(100):
        table = random_table(rng)
        result = read(tmp_path / "a.txt", table)
        assert result.returncode == 0, table.text() + result.stderr
        assert numbers(result) == table.values.tolist(), table.text()
        assert result.stdout.splitlines()[3:] == (["|".join([*table.labels, ""])] if table.labels else []), table.text()
        kept = rng.sample(range(len(table.names)), rng.randint(1, len(table.names)))
        result = read(tmp_path / "a.txt", table, "transpose", *(table.names[k] for k in kept))
        assert result.returncode == 0, table.text() + result.stderr
        assert numbers(result) == table.values[:, kept].T.tolist(), table.text()


@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_cell_is_never_passed_over(tmp_path, seed):
    rng = random.Random(seed)
    for _ in range(200):
        table = random_table(rng)
        slips = SLIPS if len(table.header) > 1 else SLIPS[1:-1]  # alone, a blank is no row, and a word is a name
        rng.choice(table.rows)[table.header.index(rng.choice(table.names))] = rng.choice(slips)
        assert "line" in read(tmp_path / "a.txt", table).stderr, table.text()
