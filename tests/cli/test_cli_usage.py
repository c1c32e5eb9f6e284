"""The commands and their words: help, --set, refusals, and what is never overwritten."""

import contextlib
import json
import os
import pty
import re
import shutil
import subprocess

import pytest
from cli_support import (
    DEMO,
    ENVIRONMENT,
    NETWORK,
    PROGRAM,
    attributes,
    call,
    contents,
    neurobatch,
    result_of,
    run,
    run_words,
    write_config,
)
from paths import CACHE, LIBRARY, SOURCE

REFUSALS = sorted((SOURCE / "tests/cases/refusals").glob("*.json"))


def test_help_the_man_page_and_the_manual_name_the_same_options():
    commands = ["run", "check", "schema", "models", "devices"]
    assert all(command in neurobatch("--help").stdout for command in commands)
    helped = "".join(neurobatch(command, "--help").stdout for command in commands) + "--version"
    for page in ["hosts/cli/neurobatch.1", "doc/cli.md"]:
        text = (SOURCE / page).read_text().replace("\\-", "-")
        assert set(re.findall(r"--[a-z][a-z-]*", text)) == set(re.findall(r"--[a-z][a-z-]*", helped))


def test_help_the_man_page_and_the_manual_agree_on_checkpoints():
    pages = [(SOURCE / page).read_text() for page in ["hosts/cli/neurobatch.1", "doc/cli.md"]]
    assert all("0 for only on a signal" in text for text in [*pages, neurobatch("run", "--help").stdout])


def test_schemas_models_devices_and_version():
    for words, name in [([], "config"), (["options"], "options"), (["description"], "description")]:
        expected = json.loads((SOURCE / f"schemas/{name}.json").read_text())
        assert json.loads(neurobatch("schema", *words).stdout) == expected
    models = {path.stem: json.loads(path.read_text()) for path in (SOURCE / "schemas/models").glob("*.json")}
    assert {line.split()[0] for line in neurobatch("models").stdout.splitlines()} == set(models)
    assert all(json.loads(neurobatch("models", name).stdout) == model for name, model in models.items())
    assert re.fullmatch(r"cpu \(.*usable\n(no GPU: .+\n|(cuda:\d+ .*usable\n)+)", neurobatch("devices").stdout)
    assert re.fullmatch(r"neurobatch \d+\.\d+\.\d+\n", neurobatch("--version").stdout)


def test_check_tells_the_size_and_writes_nothing(tmp_path):
    done = neurobatch("check", DEMO, "--device", "cpu", "--memory-limit", "50K", cwd=tmp_path)
    for part in ["1,159 simulations", "44,000 ticks", "cell.g_na", "v [1000, 1159, 1]", " slices"]:
        assert part in done.stdout
    assert json.loads(neurobatch("check", "-", "--json", input=DEMO.read_text()).stdout)["simulations"] == 1159
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize(("size", "limit"), [("2000000", 2e6), ("1.5M", 1.5 * 2**20), ("2gib", 2**31), ("3 MB", 3e6)])
def test_sizes(size, limit):
    assert json.loads(neurobatch("check", DEMO, "--json", f"--memory-limit={size}").stdout)["memory"]["limit"] == limit


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "Usage: neurobatch"),
        ("rnu", "did you mean 'run'?"),
        ("run", "no configuration is named"),
        ("run DEMO", "no result is named"),
        ("run DEMO -o", "--output needs a value"),
        ("run DEMO -o --resume", "--output needs a value"),
        ("run DEMO out.zarr", "'out.zarr' is one word too many"),
        ("run absent.json -o out", "cannot read absent.json: No such file"),
        ("run . -o out", "Is a directory"),
        ("run /dev/zero -o out", "the limit is 64 MiB"),
        ("run DEMO -o no/folder/out", "does not exist"),
        ("run DEMO -o out --csv no/folder/out.csv", "does not exist"),
        ("run DEMO -o out/ --csv ./out", "the result's place"),
        ("run DEMO -o out --csv .", "a folder"),
        ("run DEMO -o out --overwrit", "did you mean '--overwrite'?"),
        ("run DEMO -o out --overwrite=no", "takes no value"),
        ("run DEMO -o out --overwrite --resume", "give one of them"),
        ("run DEMO -o out --device gpu", "--device: "),
        ("run DEMO -o out --duration 5ms", "without a unit"),
        ("run DEMO -o out --duration -1", "not negative"),
        ("run DEMO -o out --duration nan", "expected a number"),
        ("run DEMO -o out --duration 1e300", "limit"),
        ("run DEMO -o out --threads 0", "whole number"),
        ("run DEMO -o out --memory-limit lots", "such as 512M"),
        ("run DEMO -o out --memory-limit 10", "limit is 10"),
        ("run DEMO -o out --shard 4/4", "from 0 to N - 1"),
        ("run DEMO -o out --shard 1", "expected I/N"),
        ("run DEMO -o out --shard 0/2000", "only 1,159 simulations"),
        ("run DEMO -o out --set duration=null", "give --duration"),
        ("run DEMO -o out --set v.to=null --duration 1e15", "its whole disk"),
        ("run DEMO -o out --set cell.g_na", "expected NAME=VALUE"),
        ("run DEMO -o out --set cell.g_naa=1", "did you mean 'cell.g_na'?"),
        ("run DEMO -o out --set g_na=1", "did you mean 'cell.g_na'?"),
        ("run DEMO -o out --set sead=1", "did you mean 'seed'?"),
        ("run DEMO -o out --set cell.alpha_m=1", "is no parameter"),
        ("run DEMO -o out --set cell.g_k=1", "the axis 'potassium' sweeps cell.g_k"),
        ("run DEMO -o out --set cell.g_na=g_kk", "did you mean 'g_k'?"),
        ("run DEMO -o out --set cell.g_na=[1,", "bad JSON"),
        ("run DEMO -o out --set cell.g_na[1]=1", "no element"),
        ("run DEMO -o out --set method=rk5", "/method"),
        ("run DEMO -o out --set /batch/2/count=1", "no item '2'"),
        ("run DEMO -o out --set /dt/x=1", "cannot hold 'x'"),
        ("run DEMO -o out --set /recrod=null", "did you mean 'record'?"),
        ("run DEMO -o out --set /parameters/seed=1 --set seed=2", "may mean /parameters/seed or /seed"),
        ("check DEMO --resume", "has no option '--resume'"),
        ("check DEMO --memory-limit 10", "not even one"),
        ("schema models", "unknown schema"),
        ("models hodgkin_huxly", "did you mean 'hodgkin_huxley'?"),
        ("devices all", "one word too many"),
    ],
)
def test_bad_usage_says_the_mend_and_leaves_nothing(tmp_path, line, message):
    done = neurobatch(*[DEMO if word == "DEMO" else word for word in line.split()], status=2, cwd=tmp_path)
    assert message in done.stderr
    assert done.stdout == "" and os.listdir(tmp_path) == []


@pytest.mark.parametrize(
    "path", [path for path in REFUSALS if path.stem != "too_large_for_memory"], ids=lambda p: p.stem
)
def test_refusals_keep_the_librarys_message(tmp_path, path):
    case = json.loads(path.read_text())
    config = tmp_path / "bad.json"
    config.write_text(case["text"] if "text" in case else json.dumps(case["config"]))
    for done in [
        run(config, tmp_path / "out.zarr", "--duration", "1", status=2),
        neurobatch("check", config, status=2),
    ]:
        assert all(word in done.stderr for word in case["refused"]), done.stderr
    assert os.listdir(tmp_path) == ["bad.json"]


def test_set_changes_the_configuration_as_an_editor_would(tmp_path):
    settings = ["cell.g_na=100", "cell.v = -70", "cell.e_k=e_na - 127", "cell.g_l=.25", "cell.c_m=[1]", "dt=0.02"]
    settings += ["method=rk2", "seed=3", "noise.generator=ranlux", "v.every=0.2", "rate.from=null", "cell.g_na=110"]
    settings += ["/batch/1/set/cell.g_k=[30, 36]", 'cell.spike.onset="v > -10"']
    edited = json.loads(DEMO.read_text())
    edited |= {"dt": 0.02, "method": "rk2", "seed": 3, "noise": {"generator": "ranlux"}, "duration": 20}
    edited["populations"]["cell"] |= {
        "parameters": {"g_na": 110, "e_k": "e_na - 127", "g_l": 0.25, "c_m": [1]},
        "state": {"v": -70},
        "spike": {"onset": "v > -10"},
    }
    edited["batch"][1]["set"]["cell.g_k"] = [30, 36]
    edited["record"]["v"]["every"] = 0.2
    del edited["measure"]["rate"]["from"]
    result = result_of(DEMO, tmp_path / "out.zarr", "--duration", "20", *[f"--set={setting}" for setting in settings])
    assert json.loads(result.attrs["configuration"]) == edited
    assert result.v.shape == (100, 122, 1) and (result.v[0] == -70).all()


def test_set_one_element_and_a_delay(tmp_path):
    words = ["--set", "cell.v[1]=0.25", "--set", "cell.v[2]=gain / 8", "--set", "syn.delay=2"]
    plain, result = result_of(NETWORK, tmp_path / "plain.zarr"), result_of(NETWORK, tmp_path / "out.zarr", *words)
    assert (result.v[0, :, 0] == plain.v[0, :, 0]).all()
    assert (result.v[0, :, 1] == 0.25).all() and (result.v[0, :, 2] == result.gain / 8).all()
    assert json.loads(result.attrs["configuration"])["projections"]["syn"]["delay"] == 2


def test_set_sees_a_models_parameter_that_is_named_like_a_key(tmp_path):
    config = {"version": 1, "dt": 1, "method": "euler", "populations": {"cell": {"model": "growth"}}}
    config["models"] = {"growth": {"parameters": {"size": 1}, "state": {"x": 0}, "equations": ["dx/dt = size"]}}
    done = neurobatch("check", write_config(tmp_path / "a.json", config), "--set", "cell.size=2", status=2)
    assert "/populations/cell/size or /populations/cell/parameters/size" in done.stderr


def test_files_are_relative_to_the_configuration_and_count_for_resume(tmp_path):
    folder = tmp_path / "in put"
    folder.mkdir()
    config = json.loads(DEMO.read_text()) | {"duration": 1, "batch": [{"axis": "row", "file": "sets.csv"}]}
    (folder / "a.json").write_text("\ufeff" + json.dumps(config), encoding="utf-8")
    (folder / "sets.csv").write_text("cell.i_ext\n1\n2\n")
    words = ["in put/a.json", "out.zarr"]
    run(*words, cwd=tmp_path)
    assert json.loads(attributes(tmp_path / "out.zarr")["configuration"]) == config
    for name in ["a.json", "sets.csv"]:
        assert "an input" in run(*words, "--overwrite", "--csv", folder / name, cwd=tmp_path, status=2).stderr
    (folder / "sets.csv").write_text("cell.i_ext\n1\n3\n")
    assert "other files" in run(*words, "--resume", cwd=tmp_path, status=2).stderr


def test_nothing_is_overwritten_unless_told_and_the_new_input_is_good(tmp_path):
    store, table = tmp_path / "out.zarr", tmp_path / "out.csv"
    run(NETWORK, store, "--csv", table)
    (store / "notes.txt").write_text("mine")
    (tmp_path / "mine.csv").write_text("mine")
    before = contents(tmp_path)
    assert "--overwrite" in run(NETWORK, store, status=2).stderr
    assert "--overwrite" in run(NETWORK, tmp_path / "new.zarr", "--csv", table, status=2).stderr
    run(NETWORK, store, "--resume", "--csv", tmp_path / "mine.csv", status=2)
    run(NETWORK, store, "--resume", "--csv", table)
    again = [store, "--csv", table, "--overwrite"]
    run(NETWORK, *again, "--set", "dt=0", status=2)
    run(NETWORK, *again, "--memory-limit", "10", status=2)
    run(NETWORK, *again, "--device", "cuda:999", status=1)
    broken = ENVIRONMENT | {"NEUROBATCH_CC": "false"}
    run(NETWORK, *again, "--device", "cpu", "--set", "cell.size=4", status=1, env=broken)
    assert contents(tmp_path) == before
    run(DEMO, *again, "--duration", "1")
    assert (store / "notes.txt").read_text() == "mine" and not (store / "raster").exists()
    assert len(table.read_text().splitlines()) == 1160


@pytest.mark.parametrize("flag", ["--overwrite", "--resume"])
@pytest.mark.parametrize(
    ("name", "text"),
    [("out", "a file"), ("out/thesis.tex", "mine"), ("out/zarr.json", '{"zarr_format": 3, "node_type": "group"}')],
)
def test_what_is_not_a_result_is_never_touched(tmp_path, flag, name, text):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(text)
    before = contents(tmp_path)
    assert "choose another name" in run(NETWORK, tmp_path / "out", flag, status=2).stderr
    assert contents(tmp_path) == before


def test_overwrite_stays_inside_the_store(tmp_path):
    store, outside = tmp_path / "out.zarr", tmp_path / "outside"
    store.mkdir()  # an empty folder serves
    run(NETWORK, store)
    shutil.move(store / "v", outside)
    (store / "v").symlink_to(outside)
    root = json.loads((store / "zarr.json").read_text())
    root["consolidated_metadata"]["metadata"] |= {"../outside": {}, "..": {}, "": {}}
    (store / "zarr.json").write_text(json.dumps(root))
    before = contents(outside)
    run(NETWORK, store, "--overwrite")
    assert contents(outside) == before and not (store / "v").is_symlink()


def on_terminal(words):
    controller, terminal = pty.openpty()
    shown = b""
    with subprocess.Popen(
        ["timeout", "300", *words], stdout=terminal, stderr=terminal, env=ENVIRONMENT | {"TERM": "xterm"}
    ):
        os.close(terminal)
        with contextlib.suppress(OSError):
            while data := os.read(controller, 4096):
                shown += data
    os.close(controller)
    return shown.decode()


def test_the_bar_shows_on_a_terminal_alone(tmp_path):
    assert re.match(r"(\r\[[#-]+\] +\d+%.*)+\r\033\[Kmeasure", on_terminal(run_words(NETWORK, tmp_path / "a.zarr")))
    assert on_terminal(run_words(NETWORK, tmp_path / "b.zarr", "--quiet")) == ""
    assert run(NETWORK, tmp_path / "c.zarr").stderr == ""


def test_warnings_go_to_standard_error_once(tmp_path):
    in_slices = ["--memory-limit", "50K", "--duration", "1"]
    done = run(DEMO, tmp_path / "out.zarr", "--set", "/parameters/idle=1", *in_slices, "-q")
    assert done.stdout == "" and re.fullmatch(r"neurobatch: warning: /parameters/idle.*\n", done.stderr)


@pytest.mark.parametrize("place", ["bin/libneurobatch.so.1", "bin/.libs/libneurobatch.so.1", "lib/libneurobatch.so"])
def test_the_library_is_found_from_the_program(tmp_path, place):
    for folder in ["bin/.libs", "lib"]:
        (tmp_path / "moved" / folder).mkdir(parents=True)
    shutil.copy(PROGRAM, tmp_path / "moved/bin")
    (tmp_path / "link").symlink_to(tmp_path / "moved/bin/neurobatch")
    (tmp_path / "moved" / place).symlink_to(LIBRARY)
    plain = {key: value for key, value in ENVIRONMENT.items() if key != "NEUROBATCH_LIBRARY"}
    assert place in call([tmp_path / "link", "--version"], env=plain | {"LD_DEBUG": "files"}).stderr
    done = call([tmp_path / "link", "--version"], env=plain | {"NEUROBATCH_LIBRARY": "/absent.so"}, status=1)
    assert "/absent.so" in done.stderr


def test_the_example_host(tmp_path):
    flags = ["-Wall", "-Wextra", "-Werror", f"-I{SOURCE}/include"]
    call(["cc", *flags, SOURCE / "examples/host.c", "-o", tmp_path / "host", "-ldl"])
    counts = call([tmp_path / "host", LIBRARY], env=ENVIRONMENT | {"XDG_CACHE_HOME": str(CACHE)}).stdout.split()
    # A first spike within 2 ms, then the classical periods of 14.64 and 11.57 ms.
    assert counts == ["0", "69", "87", "spikes"]


def test_progress_and_messages_as_lines_of_json(tmp_path):
    def events(*words, status=0):
        done = run(NETWORK, tmp_path / 'a "b".zarr', "--progress", "json", *words, status=status)
        assert not done.stdout
        return [json.loads(line) for line in done.stderr.splitlines()]

    told = events("--set", "/parameters/idle=1", "--quiet")
    fractions = [event["fraction"] for event in told if event["event"] == "progress"]
    assert fractions == sorted(fractions) and (fractions[0], fractions[-1]) == (0, 1)
    assert ["idle" in event["text"] for event in told if event["event"] == "warning"] == [True]
    (refusal,) = events(status=2)
    assert refusal["event"] == "error" and 'a "b".zarr holds a result' in refusal["text"]
    assert "g?n" in events("--set", os.fsdecode(b"g\xffn=1"), status=2)[0]["text"]
