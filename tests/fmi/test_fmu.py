"""FMUs from `python -m neurobatch fmu`, as FMPy sees them."""

import ctypes
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from unittest import mock

import neurobatch as nb
import numpy as np
import pytest
from neurobatch.__main__ import main
from pages import blocks, follow
from paths import CACHE, LIBRARY, SOURCE

fmpy = pytest.importorskip("fmpy")
from fmpy.fmi1 import FMICallException  # noqa: E402
from fmpy.validation import validate_fmu  # noqa: E402

OPTIONS = {"device": "cpu", "cache_dir": str(CACHE)}
HEADERS = Path(fmpy.__file__).parent / "c-code"
NOTE = "</a> & <!-- \"quoted\" ]]> 'µ' \x01\x1b\ufffe"

# `file`, `time` and `run` are names here. Two files have one name, and two lie outside the folder.
CONFIG = {
    "version": 1,
    "description": NOTE,
    "dt": 0.1,
    "duration": 20,
    "method": "exp_euler",
    "parameters": {"gain": 1, "file": "2 * gain", "time": 0.25, "run": 5},
    "inputs": {"drive": {"file": "data.npy", "after": "repeat"}},
    "populations": {
        "cell": {
            "size": 2,
            "parameters": {"bias": {"file": "../other/data.npy"}, "tau": 10},
            "state": {"v": 0, "x": 1},
            "equations": ["dv/dt = (bias + drive + file - v) / tau + time * xi", "dx/dt = -x / run"],
            "spike": {"when": "v > 1", "reset": ["v = 0"]},
        }
    },
    "batch": [{"axis": "tau", "file": "../other/..\\<a>&b.csv"}],
    "record": {"v": {"of": "cell.v"}},
    "measure": {"count": {"spikes": "cell", "stat": "count"}, "mean": {"of": "cell.v", "stat": "mean"}},
}


def pack(config, output, *more):
    with mock.patch("sys.argv", ["neurobatch", "fmu", str(config), "-o", str(output), *more]):
        return main()


def write(path, config):
    path.write_text(json.dumps(config))
    return path


@pytest.fixture(scope="module", autouse=True)
def environment(tmp_path_factory):
    caches = tmp_path_factory.mktemp("caches")
    CACHE.mkdir(mode=0o700, exist_ok=True)
    (caches / "neurobatch").symlink_to(CACHE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(caches))
        patch.setenv("NEUROBATCH_FMU_OPTIONS", json.dumps(OPTIONS))
        yield


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    root = tmp_path_factory.mktemp("source")
    (root / "model").mkdir()
    (root / "other").mkdir()
    np.save(root / "model/data.npy", [0.0, 0.5, 1.0])
    np.save(root / "other/data.npy", [0.125, 0.75])
    (root / "model" / CONFIG["batch"][0]["file"]).write_text("cell.tau\n2\n5\n10\n")
    return write(root / "model/cells.json", CONFIG)


@pytest.fixture(scope="module")
def fmu(source, tmp_path_factory):
    """Packed from a copy that is then removed."""
    root = tmp_path_factory.mktemp("packed")
    shutil.copytree(source.parents[1], root / "copy")
    assert pack(root / "copy/model/cells.json", root / "cells.fmu") == 0
    shutil.rmtree(root / "copy")
    return str(root / "cells.fmu")


class Instance:
    """An instance whose variables go by name, and whose messages are kept."""

    def __init__(self, folder, messages, **flags):
        self.description = fmpy.read_model_description(folder, validate=False)
        self.variables = {variable.name: variable for variable in self.description.modelVariables}
        self.messages = messages

        def log(environment, status, category, message):
            messages.append(message.decode())

        self.fmu = fmpy.instantiate_fmu(folder, self.description, logger=log, **flags)

    def __getitem__(self, name):
        variable = self.variables[name]
        get = getattr(self.fmu, f"get{variable.type}")
        return np.reshape(get([variable.valueReference], int(np.prod(variable.shape))), variable.shape)

    def __setitem__(self, name, values):
        variable = self.variables[name]
        getattr(self.fmu, f"set{variable.type}")([variable.valueReference], np.ravel(values).tolist())

    def start(self):
        self.fmu.enterInitializationMode()
        self.fmu.exitInitializationMode()
        return self

    def refuses(self, words, call, *arguments):
        with pytest.raises(FMICallException):
            call(*arguments)
        assert words in self.messages[-1]


@pytest.fixture
def folder(fmu, tmp_path):
    return fmpy.extract(fmu, tmp_path / "un packed µ")


@pytest.fixture
def new_instance(folder):
    made = []

    def make():
        made.append(Instance(str(folder), []))
        return made[-1]

    yield make
    for instance in made:
        instance.fmu.freeInstance()


def test_fmpy_finds_nothing(fmu):
    assert validate_fmu(fmu) == []


def test_variables_are_the_described_arrays(source, new_instance):
    instance, arrays = new_instance(), nb.plan(source, **OPTIONS)["arrays"]
    roles = dict.fromkeys(["parameter", "input"], "parameter") | dict.fromkeys(["state", "measure", "status"], "output")
    expected = {
        {"time": "_time", "run": "_run"}.get(name, name): (roles[array["kind"]], tuple(array["shape"]), array["dtype"])
        for name, array in arrays.items()
        if array["kind"] in roles
    }
    expected |= {"time": ("independent", (), "float64"), "run": ("parameter", (), "int64")}
    assert {name: (v.causality, v.shape, v.type.lower()) for name, v in instance.variables.items()} == expected
    for name, variable in instance.variables.items():
        if variable.causality == "parameter":
            assert variable.variability == ("fixed" if name == "run" else "tunable")
            assert list(map(float, variable.start.split())) == instance[name].ravel().tolist()
    assert instance["cell.tau"].tolist() == [[2], [5], [10]] and instance["cell.bias"].tolist() == [[0.125, 0.75]]


def test_the_same_numbers_as_run(source, fmu):
    expected, result = nb.run(source, **OPTIONS), fmpy.simulate_fmu(fmu)
    assert result["time"][-1] == pytest.approx(20) and expected["count"].min() > 0
    np.testing.assert_array_equal(result["cell.v"][:-1], expected["v"])
    for name in "count", "mean", "status":
        np.testing.assert_array_equal(result[name][-1], expected[name])


def test_given_spikes_and_chosen_synapses(tmp_path):
    (tmp_path / "spikes.csv").write_text("time,neuron,train\n1,0,0\n2,1,1\n4,1,1\n")
    config = {
        "version": 1,
        "dt": 1,
        "duration": 6,
        "method": "euler",
        "parameters": {"pick": 0},
        "populations": {"a": {"size": 2, "spike": {"times": {"file": "spikes.csv"}, "train": "pick"}}},
        "projections": {
            "p": {"from": "a", "to": "a", "connect": {"in_degree": 2}, "state": {"n": 0}, "on_pre": ["n += N_in"]}
        },
        "measure": {"seen": {"of": "p.n", "stat": "final", "synapses": [[1, 0], [0, 1]]}},
    }
    pack(write(tmp_path / "given.json", config), tmp_path / "given.fmu")
    (tmp_path / "spikes.csv").unlink()
    result = fmpy.simulate_fmu(str(tmp_path / "given.fmu"), start_values={"pick": [1]})
    assert np.ravel(result["seen"][-1]).tolist() == [4, 0]


def test_start_values_and_uneven_steps(fmu):
    result = fmpy.simulate_fmu(fmu, start_values={"_run": [4.0]}, output_interval=0.23, stop_time=9.2)
    nearest_tick = np.floor(result["time"] / 0.1 + 0.5 + 1e-6) * 0.1
    np.testing.assert_allclose(result["cell.x"][:, 0, 0], np.exp(-nearest_tick / 4), rtol=2e-5)


def test_tuning_and_run_are_set_and_reset(source, new_instance):
    instance = new_instance()
    instance["run"] = 7
    instance.start().fmu.doStep(0, 5)
    instance["gain"], instance["drive"], instance["cell.tau"] = 3, [1, 0, -1], [4, 3, 2]
    instance.fmu.doStep(5, 5)
    with nb.Batch(source, **OPTIONS) as batch:
        batch.reset(run=7)
        batch.step(50)
        batch["gain"], batch["drive"], batch["cell.tau"] = 3, [1, 0, -1], [[4], [3], [2]]
        batch.step(50)
        np.testing.assert_array_equal(instance["cell.v"], batch["cell.v"])
    assert instance["file"] == 6 and instance["time"] == 10 and instance["run"] == 7
    instance.refuses("fixed", instance.__setitem__, "run", 8)
    instance.fmu.reset()
    assert instance["file"] == 2 and instance["time"] == 0 and instance["run"] == 0 and not instance["cell.v"].any()


def test_a_saved_state_is_restored(source, fmu, new_instance):
    first, second = new_instance(), new_instance()
    first["run"], first["gain"] = 3, 2
    first.start().fmu.doStep(0, 4)
    state = first.fmu.getFMUState()
    first.fmu.doStep(4, 6)
    expected = first["mean"]
    first["gain"] = 9
    first.fmu.setFMUState(state)
    assert first["time"] == 4 and first["gain"] == 2

    saved = first.fmu.serializeFMUState(state)
    first.fmu.freeFMUState(state)
    assert not state
    state = second.fmu.deserializeFMUState(saved)
    second.fmu.setFMUState(state)
    for instance in first, second:
        instance.fmu.doStep(4, 6)
        np.testing.assert_array_equal(instance["mean"], expected)
    assert second["run"] == 3
    second.fmu.fmi3GetFMUState(second.fmu.component, ctypes.byref(state))
    assert second.fmu.serializeFMUState(state) != saved
    second.fmu.freeFMUState(state)

    resumed = fmpy.simulate_fmu(fmu, fmu_state=saved, start_time=4, stop_time=10)
    np.testing.assert_array_equal(resumed["mean"][-1], expected)
    with nb.Batch(source, **OPTIONS) as batch:
        batch.load(saved)
        batch.step(60)
        np.testing.assert_array_equal(batch["mean"], expected)


def test_a_state_restores_its_mode(new_instance):
    instance, saved = new_instance(), []
    unit = instance.fmu
    for call in unit.enterInitializationMode, unit.exitInitializationMode, unit.terminate, unit.reset:
        state = unit.getFMUState()
        saved.append(unit.deserializeFMUState(unit.serializeFMUState(state)))
        unit.freeFMUState(state)
        call()
    instantiated, initialising, stepping, terminated = saved
    for state in instantiated, initialising:
        unit.setFMUState(stepping)
        unit.doStep(0, 1)
        unit.setFMUState(state)
        instance.refuses("fmi3ExitInitializationMode", unit.doStep, 0, 1)
        instance["run"] = 3
        instance.start().fmu.doStep(0, 1)
    unit.setFMUState(terminated)
    instance.refuses("fmi3Terminate", unit.enterInitializationMode)
    instance.refuses("fmi3Terminate", unit.exitInitializationMode)
    instance.refuses("fmi3Terminate", instance.__setitem__, "gain", 2)
    instance.refuses("fmi3Terminate", unit.doStep, 0, 1)
    unit.setFMUState(stepping)
    unit.doStep(0, 1)
    for state in saved:
        unit.freeFMUState(state)


@pytest.fixture(scope="module")
def driven(tmp_path_factory):
    """v starts at 2 * rest, and relaxes to rest + drive with a time constant of 1."""
    folder = tmp_path_factory.mktemp("driven")
    cell = {"parameters": {"drive": 0}, "state": {"v": "2 * rest"}, "equations": ["dv/dt = rest + drive - v"]}
    config = {"version": 1, "dt": 0.1, "method": "exp_euler", "parameters": {"rest": 1}, "populations": {"cell": cell}}
    assert pack(write(folder / "driven.json", config), folder / "driven.fmu", "--input", "cell.drive") == 0
    return folder / "driven.fmu"


def test_initial_values_are_final_in_step_mode(driven, tmp_path):
    instance = Instance(str(fmpy.extract(driven, tmp_path / "unpacked")), [])
    instance.fmu.enterInitializationMode()
    initialising = instance.fmu.getFMUState()
    for rest in 2, 3:
        instance["rest"] = rest
        instance.fmu.exitInitializationMode()
        instance["rest"] = 10
        assert instance["cell.v"] == 2 * rest
        instance.fmu.doStep(0, 1)
        assert instance["cell.v"].item() == pytest.approx(10 + (2 * rest - 10) / np.e, rel=1e-5)
        instance.fmu.setFMUState(initialising)
    instance.fmu.freeFMUState(initialising)
    instance.fmu.freeInstance()


def test_an_input_can_be_driven(driven, capsys):
    assert validate_fmu(str(driven)) == []
    description = fmpy.read_model_description(driven)
    assert [variable.name for variable in description.modelVariables if variable.causality == "input"] == ["cell.drive"]
    assert [output.dependencies for output in description.outputs if output.variable.name == "cell.v"] == [[]]
    signal = np.array([(0, 1), (1, 1), (1, 5), (2, 5)], [("time", float), ("cell.drive", float)])
    result = fmpy.simulate_fmu(driven, input=signal, stop_time=2, output_interval=0.5)
    assert result["cell.v"][-1].item() == pytest.approx(6 - 4 / np.e, rel=1e-5)
    for name in "drive", "cell.v":
        assert pack(driven.with_suffix(".json"), driven, "--input", name) == 2
        assert "no such parameter; choose from: cell.drive, rest" in capsys.readouterr().err


def test_several_variables_lie_end_to_end(new_instance):
    instance = new_instance()
    references = [instance.variables[name].valueReference for name in ("cell.bias", "time", "cell.x", "cell.tau")]
    assert instance.fmu.getFloat64(references, 12) == [0.125, 0.75, 0, 1, 1, 1, 1, 1, 1, 2, 5, 10]
    assert instance.fmu.getBoolean([]) == []


def test_bad_calls_are_explained_and_change_nothing(new_instance):
    instance = new_instance()
    unit, gain, v = instance.fmu, *(instance.variables[name].valueReference for name in ("gain", "cell.v"))
    instance.refuses("fmi3ExitInitializationMode", unit.doStep, 0, 1)
    instance.refuses("startTime is 3", unit.enterInitializationMode, None, 3)
    instance.start()
    instance.refuses("stands at 0", unit.doStep, 1, 1)
    for length in -1, float("nan"), float("inf"):
        instance.refuses("communicationStepSize", unit.doStep, 0, length)
    instance.refuses("2^53", unit.doStep, 0, 1e17)
    instance.refuses("value reference 999", unit.getFloat64, [999])
    instance.refuses("have 6 values", unit.getFloat32, [v], 5)
    instance.refuses("Float32", unit.getInt32, [v], 6)
    instance.refuses("Float64", unit.getBoolean, [gain])
    instance.refuses("'cell.v' is no parameter", unit.setFloat64, [gain, v], [7] * 7)
    instance.refuses("not supported", unit.enterEventMode)
    state = unit.deserializeFMUState(b"no checkpoint" * 10)
    instance.refuses("no checkpoint", unit.setFMUState, state)
    unit.freeFMUState(state)
    assert instance["gain"] == 1 and unit.doStep(0, 1) == (False, False, False, 1)
    unit.terminate()
    instance.refuses("fmi3Terminate", unit.doStep, 1, 1)
    assert instance["time"] == 1


@pytest.mark.parametrize(
    "name, text, words",
    [
        ("config.json", None, "unpack the whole FMU"),
        ("unit.json", "[", "damaged"),
        ("0.txt", "cell.tau\n2\n5\n11\n", "pack the FMU anew"),
        ("0.txt", None, "cannot be opened"),
    ],
)
def test_damaged_resources_are_explained(folder, name, text, words):
    path, messages = Path(folder, "resources", name), []
    path.unlink()
    if text:
        path.write_text(text)
    with pytest.raises(Exception, match="Failed to instantiate"):
        Instance(str(folder), messages)
    assert words in messages[-1]


@pytest.mark.parametrize("options, words", [("cpu", "no JSON object"), ('{"thread": 1}', "threads")])
def test_bad_options_are_explained(folder, monkeypatch, options, words):
    monkeypatch.setenv("NEUROBATCH_FMU_OPTIONS", options)
    with pytest.raises(Exception, match="Failed to instantiate"):
        Instance(str(folder), messages := [])
    assert words in messages[-1]


def test_warnings_are_logged_on_request(folder, monkeypatch, tmp_path):
    monkeypatch.setenv("NEUROBATCH_FMU_OPTIONS", '{"device": "auto"}')
    with nb.Batch({"version": 1, "dt": 1, "method": "euler", "populations": {"a": {}}}) as batch:
        note = batch.describe().get("device_note")
    for logging in False, True:
        Instance(str(folder), messages := [], debug_logging=logging).fmu.freeInstance()
        assert messages == ([note] if logging and note else [])


def test_it_stands_alone_and_loads_one_plugin(fmu, tmp_path):
    script = f"""if True:
        import fmpy
        for _ in range(3):
            x = fmpy.simulate_fmu({fmu!r}, stop_time=5)["cell.x"][-1, 0, 0]
        print(x, *{{line.split()[5] for line in open("/proc/self/maps") if "libneurobatch.so" in line}})"""
    clean = {key: value for key, value in os.environ.items() if key not in ("LD_LIBRARY_PATH", "NEUROBATCH_LIBRARY")}
    x, plugin = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=clean, text=True).split()
    assert float(x) == pytest.approx(np.exp(-1), rel=1e-5) and "/binaries/" in plugin


def test_text_stays_text(fmu):
    assert fmpy.read_model_description(fmu).description == NOTE[:-3] + "\ufffd" * 3
    with zipfile.ZipFile(fmu) as archive:
        names = {re.sub("/[^/]*-linux/", "/", name) for name in archive.namelist()}
    assert names == {
        *("modelDescription.xml", "documentation/externalDependencies.txt"),
        *("binaries/cells.so", "binaries/libneurobatch.so.1"),
        *(f"resources/{name}" for name in ("config.json", "unit.json", "0.txt", "1.npy", "2.npy")),
    }


def test_any_spelling_gives_the_same_bytes(source, fmu, tmp_path, monkeypatch):
    marked = source.with_name("marked.json")
    marked.write_text(json.dumps(CONFIG, indent=2), encoding="utf-8-sig", newline="\r\n")
    monkeypatch.chdir(source.parent)
    assert pack("marked.json", tmp_path / "cells.fmu") == 0
    assert (tmp_path / "cells.fmu").read_bytes() == Path(fmu).read_bytes()


def test_absolute_paths_and_odd_output_names(source, tmp_path):
    inputs = {"drive": {"file": str(source.with_name("data.npy")), "after": "repeat"}}
    output = tmp_path / "2 <cells>.fmu"
    assert pack(write(source.with_name("absolute.json"), CONFIG | {"inputs": inputs}), output, "--device", "cpu") == 0
    assert validate_fmu(str(output)) == []
    assert fmpy.read_model_description(output).coSimulation.modelIdentifier == "fmu_2__cells_"
    with zipfile.ZipFile(output) as archive:
        assert str(source.parent).encode() not in archive.read("resources/config.json")
        assert json.loads(archive.read("resources/unit.json"))["options"] == {"device": "cpu"}


def test_large_empty_and_infinite_parameters(tmp_path, capsys):
    parameters = {"many": {"value": "uniform(0, 1)", "per": "simulation"}, "fewer": 0, "top": "1 / fewer"}
    config = {
        **{"version": 1, "dt": 1, "method": "euler", "parameters": parameters},
        "populations": {"a": {"state": {"v": "many + min(top, 1)"}}},
        "projections": {"none": {"from": "a", "to": "a", "connect": {"pairs": []}, "state": {"w": 0}}},
        "batch": [{"axis": "trial", "count": 450_000}],
    }
    assert pack(write(tmp_path / "large.json", config), tmp_path / "large.fmu") == 0
    assert "'many' has too many values" in capsys.readouterr().err
    assert validate_fmu(str(tmp_path / "large.fmu")) == []
    variables = {v.name: v for v in fmpy.read_model_description(tmp_path / "large.fmu").modelVariables}
    assert variables["many"].causality == "calculatedParameter" and variables["top"].start == "INF"
    assert "none.w" not in variables
    assert pack(tmp_path / "large.json", tmp_path / "large.fmu", "--input", "many") == 2
    assert "too many start values" in capsys.readouterr().err


@pytest.mark.parametrize(
    "text, output, more, words",
    [
        (None, "x.fmu", [], "no configuration file"),
        ("{", "x.fmu", [], "line 1"),
        ("{\0}", "x.fmu", [], "UTF-8"),
        (json.dumps(CONFIG), "x.fmu", [], "cannot be opened"),
        ("{}", "bad.json", [], "ends in .fmu"),
        ("{}", "absent/x.fmu", [], "no folder"),
        ("{}", "x.fmu", ["--device", "gpu"], "choose from"),
    ],
    ids=range(7),
)
def test_bad_input_is_explained_and_nothing_is_lost(tmp_path, capsys, text, output, more, words):
    (tmp_path / "x.fmu").write_text("older")
    if text:
        (tmp_path / "bad.json").write_text(text)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert pack(tmp_path / "bad.json", tmp_path / output, *more) == 2
    assert words in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_exports_are_the_standards_75_and_survive_null():
    adapter = LIBRARY.with_name("libneurobatch_fmi.so")
    standard = re.findall(r"FMI3_Export +\w+TYPE +(\w+);", (HEADERS / "fmi3Functions.h").read_text())
    exported = subprocess.check_output(["nm", "-D", "--defined-only", adapter], text=True).split()[2::3]
    assert sorted(exported) == sorted(standard) and len(standard) == 75
    library, error = ctypes.CDLL(str(adapter)), 3
    for name in set(standard) - {"fmi3GetVersion", "fmi3FreeFMUState"}:
        result = library[name](*[ctypes.c_void_p()] * 13)
        assert name == "fmi3FreeInstance" or result == (0 if "Instantiate" in name else error), name


def test_the_signatures_are_the_standards():
    sources = sorted((SOURCE / "hosts/fmi").glob("*.c"))
    if not sources:
        pytest.skip("a bundle has no sources")
    flags = subprocess.check_output(["pkg-config", "--cflags", "jansson"], text=True).split()
    flags += ["-D_GNU_SOURCE", '-DPACKAGE_VERSION=""', f"-I{SOURCE}", f"-I{SOURCE}/include", "-fsyntax-only"]
    flags += ["-DNB_HOSTS_FMI_FMI3_H", "-include", str(HEADERS / "fmi3Functions.h"), "-Werror"]
    assert subprocess.run(["cc", *flags, *sources]).returncode == 0


def test_the_manuals_example(tmp_path, monkeypatch):
    page, names = (SOURCE / "doc/fmi.md").read_text(), {}
    config, output = re.search(r"^python -m neurobatch fmu (\S+) -o (\S+)$", page, re.MULTILINE).groups()
    monkeypatch.chdir(tmp_path)
    assert pack(SOURCE / config, output) == 0
    exec(re.search("```python\n(.*?)```", page, re.DOTALL)[1], names)
    np.testing.assert_array_equal(names["result"]["rate"][-1], nb.run(SOURCE / config, **OPTIONS)["rate"])
    follow(f"```sh\n{blocks(page, 'sh')[1]}```", tmp_path)
    assert "rate" in (tmp_path / "sweep.csv").read_text().partition("\n")[0]
