"""Every whole configuration in the manual runs, and the tutorial does what it says."""

import json
import shutil

import numpy as np
import pytest
from abi import Refused
from pages import blocks, configurations, follow
from paths import SOURCE
from simulate import open_batch, simulate

PAGES = sorted([*SOURCE.glob("README.md"), *SOURCE.glob("doc/*.md")])
WHOLE = {f"{page.name}-{k}": config for page in PAGES for k, config in enumerate(configurations(page))}


@pytest.mark.parametrize("name", WHOLE)
def test_the_start_of_a_few_simulations(name):
    config = WHOLE[name]
    with open_batch("cpu", base_dir=str(SOURCE / "examples")) as batch:
        if batch.plan(config)["simulations"] > 256:
            config = {key: value for key, value in config.items() if key != "only"} | {"slice": [0, 16]}
    ticks = min(config.get("duration", 1e9) / config["dt"], 1000)
    assert not simulate(config | {"duration": ticks * config["dt"]}, folder=SOURCE / "examples")["status"].any()


def test_the_fragments_of_the_reference_fit_together():
    texts = [text for text in blocks((SOURCE / "doc/configuration.md").read_text(), "json") if text.startswith('"')]
    populations, projections, inputs, readouts = (json.loads(f"{{{text}}}") for text in texts)
    inputs["drive"]["file"] = "data/mackey_glass.csv"
    populations["unit"] = {"model": "rate", "equations": ["i_ext = drive"]}
    inputs["goal"] = inputs["drive"]
    config = {"dt": 0.5, "duration": 3000, "method": "euler", "populations": populations, "projections": projections}
    results = simulate(config | {"inputs": inputs, "readouts": readouts}, folder=SOURCE / "examples")
    assert results["forecast.weights"].shape == (1, 2, 2, 1) and results["ampa.w"].max() > 0.5


def test_the_tutorial(tmp_path):
    pytest.importorskip("zarr")
    text = (SOURCE / "doc/tutorial.md").read_text()
    names, (table, message) = follow(text, tmp_path), blocks(text, "text")
    assert names["printed"].replace("\r", "").startswith(table)
    drives = np.array([20, 30, 40, 100])
    periods = 2 + 20 * np.log(drives / (drives - 15))
    np.testing.assert_allclose([*names["counts"][1:], names["changed"][-1, 0]], 1000 / periods, rtol=0.01, atol=1)
    assert (np.diff(names["rates"]) < 0).all()
    assert set(names["simulations"]) == {0, 79}
    with open_batch("cpu") as batch, pytest.raises(Refused) as refusal:
        batch.plan((tmp_path / "rates.json").read_text().replace("/ tau", "/ tua"))
    assert str(refusal.value) in message


def test_the_page_on_importing(tmp_path):
    pytest.importorskip("zarr")
    shutil.copy(SOURCE / "tests/importers/branched.swc", tmp_path / "cell.swc")
    pytest.importorskip("brian2")
    names = follow((SOURCE / "doc/importing.md").read_text(), tmp_path)
    uncoupled = names["spikes"].values[0, -1]
    assert names["spikes"].shape == (100, 100, 20) and set(uncoupled) <= {11, 12}  # 2 + 10 log 2 ms apart
    counts = names["result"]["count"].values.ravel()
    assert counts[0] == 0 and counts[2] == pytest.approx(100 / 14, abs=1)  # NEURON's interval is 14 ms


def test_the_page_on_gradients(tmp_path):
    assert follow((SOURCE / "doc/gradients.md").read_text(), tmp_path)["tau"] == pytest.approx(12, rel=1e-3)


def test_the_page_on_the_command_line(tmp_path, monkeypatch):
    pytest.importorskip("zarr")
    monkeypatch.setenv("SLURM_ARRAY_TASK_ID", "3")
    (tmp_path / "examples").symlink_to(SOURCE / "examples")
    shutil.copy(SOURCE / "examples/hh_sweep.json", tmp_path / "sweep.json")
    assert follow((SOURCE / "doc/cli.md").read_text(), tmp_path)["rate"].shape == (61, 19)
    assert {path.stem for path in tmp_path.glob("*.zarr")} == {"sweep", "three", "again", "part3"}
