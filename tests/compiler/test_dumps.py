"""What `dump_dir` receives, and that doc/architecture.md quotes it truly."""

import re

import pytest
from pages import blocks, configurations
from paths import SOURCE
from simulate import open_batch

PAGE = SOURCE / "doc/architecture.md"


def dump(config, folder):
    with open_batch("cpu", dump_dir=str(folder)) as batch:
        batch.configure(config)
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return dump(configurations(PAGE)[0], tmp_path_factory.mktemp("dumps"))


def test_the_tick_is_dumped_after_each_pass(files):
    ticks = sorted(name for name in files if name.startswith("tick-"))
    assert ticks[0] == "tick-0-built.txt" and len(ticks) > 4
    assert set(files) - set(ticks) == {"step.c", "values.c"}
    assert "cell.v_next" in files[ticks[0]] and "cell.v_next" not in files[ticks[-1]]


def test_the_page_quotes_the_ticks(files):
    built, inlined = blocks(PAGE.read_text(), "text")[:2]
    assert built in files["tick-0-built.txt"]
    assert inlined in files["tick-5-inline_temporaries.txt"]


def test_the_source_has_the_names_that_the_page_shows(files):
    names = set(re.findall(r"\w+__[ax]?(?=\d)", blocks(PAGE.read_text(), "c")[0]))
    assert {"push__", "cell_v__x"} <= names
    assert all(name in files["step.c"] for name in names)


def test_names_that_mean_something_in_c_are_harmless(tmp_path):
    names = ["float", "launch", "k", "lane", "M_PI", "f32_exp", "KERNEL"]
    cell = {"state": {"v": 0}, "equations": [f"{name} = sin(v + {n})" for n, name in enumerate(names)]}
    cell["equations"].append(f"dv/dt = {' + '.join(names)}")
    source = dump({"version": 1, "dt": 0.1, "method": "euler", "populations": {"int": cell}}, tmp_path)["step.c"]
    assert all(f"{name}__" in source for name in names)
