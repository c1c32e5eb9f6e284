"""What nb_plan says of a configuration: refusals, warnings, shapes and the description. Nothing is compiled."""

import json

import pytest
from abi import Batch, Refused
from paths import LIBRARY, SOURCE

CELL = {
    "size": 2,
    "parameters": {"a": 1},
    "state": {"v": 0},
    "receives": ["s"],
    "equations": ["dv/dt = a + s"],
    "spike": {"when": "v > 1", "reset": ["v = 0"]},
}
AXES = [{"axis": "x", "count": 3}, {"axis": "y", "count": 5}]


@pytest.fixture(scope="module")
def batch():
    opened = Batch(LIBRARY, device="cpu")
    yield opened
    opened.close()


def network(**keys):
    return {"version": 1, "dt": 0.1, "method": "euler", "populations": {"c": CELL}} | keys


def cell(**keys):
    return network(populations={"c": CELL | keys})


def rate(text):
    return cell(equations=[f"dv/dt = a + {text}"]) | {"inputs": {"two": {"shape": [4, 2]}}}


def given(times, **keys):
    return network(populations={"c": {"size": 2, "spike": {"times": times} | keys}})


def synapses(**keys):
    return network(projections={"p": {"from": "c", "to": "c"} | keys})


def axis(**keys):
    return network(batch=[{"axis": "x"} | keys])


def measure(**keys):
    return network(measure={"m": keys})


REFUSALS = [
    (rate("2v"), "/populations/c/equations/0, column 14: expected an operator"),
    (rate("1 < v < 2"), "cannot be chained"),
    (rate("max(v, 1, 2)"), "'max' takes 2 arguments, not 3"),
    (rate("randn()"), "write normal(0, 1)"),
    (rate("coth(v)"), "1 / tanh(x)"),
    (rate("arccos(v)"), "write acos(x)"),
    (rate("sqtr(v)"), "did you mean 'sqrt'? Or choose from: exp, "),
    (rate("Exp(v)"), "did you mean 'exp'"),
    (rate("v ./ 2"), "'./'; write '/'"),
    (rate("10 mV"), "numbers carry no units"),
    (rate("3 * nS"), "numbers carry no units"),
    (synapses(equations=["post.s += v_pre"]), "write 'pre.v'"),
    (synapses(equations=["s_post += 1"]), "write 'post.s'"),
    (cell(equations=["1 + a * dv/dt = 2"]), "column 3: expected only a product or a bracket"),
    (cell(equations=["dv/dt * a = 2"]), "'tau * dx/dt = ...'"),
    (cell(equations=["tua * dv/dt = 2"]), "column 1: unknown name 'tua'"),
    (cell(on_tick=["a * dv/dt = 2"]), "a d/dt belongs in 'equations'"),
    (rate("np.exp(v)"), "unknown name 'np.exp'"),
    (rate("c.v"), "reads its own names bare"),
    (rate("j"), "unknown name 'j'"),
    (rate("v[0]"), "only an input takes an index"),
    (rate("two"), "has 2 columns"),
    (rate("index(x)"), "unknown axis 'x'"),
    *((rate(text), "linearly") for text in ("xi * xi_b", "1 / xi", "where(xi > 0, 1, 0)", "two[xi]", "pulse(xi, 1)")),
    (cell(equations=["dv/dt = h", "h = xi"]), "only in a d/dt"),
    (cell(equations=["dv/dt = a", "dv/dt = 2"]), "already given at /populations/c/equations/0"),
    (cell(equations=["dw/dt = a"]), "needs an initial value"),
    (cell(equations=["v = a"]), "already defined at /populations/c/state/v"),
    (cell(parameters={"a": "t"}), "cannot stand in a value"),
    (cell(parameters={"a": "v"}), "'v' is a state"),
    (cell(parameters={"a": [1]}), "has the shape [1], but 'c' needs [2]"),
    (cell(parameters={"a": {"value": "normal(0, 1)"}}) | {"batch": AXES}, '"per"'),
    (cell(state={"v": "u", "u": "v"}), "c.u -> c.v -> c.u"),
    (cell(precise=["a"]), "/precise/0: 'a' is not a state"),
    (cell(spike={"rearm": "v < 0"}), "needs 'when' or 'onset'"),
    (cell(on_tick=["x += 1", "v = x"]), "'x' is not a state"),
    (cell(on_tick=["v = x", "x = 1"]), "unknown name 'x'"),
    (cell(on_tick=["x = 1", "x *= 2"]), "no later statement reads it"),
    (cell(on_tick=["x = 1", "v = x"], spike={"when": "x > 1"}), "unknown name 'x'"),
    (cell(on_tick=["pi = 3", "v = pi"]), "reserved"),
    (cell(on_tick=["g = 3", "v = g"]) | {"parameters": {"g": 1}}, "'g' is not a state"),
    (cell(spike={"times": [[1, 2]]}), "/spike/times/0: 'c' has no neuron 2"),
    (cell(spike={"times": [[1, 0], [2, 0, 0]]}), "/spike/times/1: expected a list of 2"),
    (cell(spike={"times": [1, 2]}), "write [time, neuron]"),
    (cell(spike={"times": [[1e20, 0]]}), "outside 0 to 2^58 ticks"),
    (cell(spike={"times": [[1, 0, 2**32]], "train": 0}), "is no train"),
    (cell(spike={"times": [[0, 0], [6.96, 1]], "period": 7}), "/times/1: the time 6.96 is tick 70"),
    (cell(spike={"times": [], "period": 0.01}), "less than a tick"),
    (cell(spike={"times": [], "when": "v > 1"}), "in place of 'when'"),
    (cell(spike={"times": [], "rearm": "v < 1"}), "not with 'times'"),
    (cell(spike={"when": "v > 1", "period": 1}), "/period: this goes with 'times'"),
    (cell(spike={"times": [], "train": "a"}), "/train, column 1: unknown name 'a'"),
    (cell(spike={"times": [], "train": "uniform(0, 3)"}), "draw a parameter"),
    (cell(on_tick=["a += 1"]), "'a' is not a state"),
    (cell(spike={"when": "v > 1", "refractory": "v"}), "'v' is a state"),
    (cell(spike={"reset": ["v = 0"]}), "needs 'when' or 'onset'"),
    (synapses(on_tick=["post.v += 1"]), "only 'on_pre' and 'on_post'"),
    (synapses(on_pre=["c.v += 1"]), "only 'on_pre' and 'on_post'"),
    (cell(on_tick=["pre.v += 1"]), "only 'on_pre' and 'on_post'"),
    (synapses(on_post=["post.v = 1"]), "several synapses may change 'post.v'"),
    (synapses(on_pre=["pre.v = 1"]), "several synapses may change 'pre.v'"),
    (synapses(on_pre=["post.v *= 2"]), "write it with '+=' or '-='"),
    (synapses(on_post=["pre.a += 1"]), "'a' is not a state of 'c'"),
    (synapses(on_pre=["post.s += 1"]), "'s' is not a state"),
    (synapses(equations=["post.s += v"]), "'pre.v' or 'post.v'"),
    (synapses(equations=["post.s += pre.s"], delay=1), "c.s -> c.s"),
    (synapses(connect={"when": "pre.v > 0"}), "'v' is a state"),
    (synapses(connect={"in_degree": 3}), "/in_degree: a neuron has only 2 sources"),
    (synapses(connect={"in_degree": 1, "out_degree": 1}), "only one degree"),
    (synapses(connect={"in_degree": 1, "pairs": []}), "either 'pairs', or a rule"),
    (synapses(connect={"out_degree": 1}) | {"batch": AXES}, "/out_degree: in a batch"),
    (synapses(connect={"when": "N_in < 1"}), "'when' cannot depend on it"),
    (synapses(connect={"when": "w < 1"}, parameters={"w": "N_out"}), "/w, column 1: 'N_out' counts"),
    (rate("N_in"), "unknown name 'N_in'"),
    (synapses(connect={"pairs": [[0, 2]]}), "/pairs/0/1: 'c' has no neuron 2"),
    (synapses(on_pre=["post.v += 1"]) | {"populations": {"c": {"state": {"v": 0}}}}, "has no 'spike'"),
    (axis(set={"c.s": [1]}), "no parameter and no initial value"),
    (axis(set={"c.a[0]": [1], "c.a[ 0 ]": [2]}), "already set"),
    (axis(set={"c.a": "uniform(0, 1)"}), 'add "count"'),
    (network(slice={"file": "x"}), "/slice: expected a list"),
    (network(only=[0, 0]), "must rise"),
    (network(models={"m": {"model": "n"}, "n": {"model": "m"}}, populations={"c": {"model": "m"}}), "its own base"),
    (network(parameters={"i_ext": 1}, populations={"c": {"model": "hodgkin_huxley"}}), "would hide /parameters/i_ext"),
    (synapses(model="weighted_sum"), "/projections/p, by way of catalogue/weighted_sum/equations/0"),
    (synapses(model="lif"), "which the projection 'p' cannot have"),
    (measure(of="v", stat="mean"), "did you mean 'c.v'"),
    (measure(of="c", stat="mean"), "'c' is /populations/c, which is no number"),
    (measure(of="c.v", stat="max", synapses=[[0, 0]]), "pick from that with 'neurons'"),
    (measure(of="t", stat="max", synapses=[[0, 0]]), "the output names none"),
    (synapses() | measure(of="p.i", stat="max", synapses=[[0, 2]]), "/synapses/0/1: 'c' has no neuron 2"),
    (synapses() | measure(of="p.i", stat="max", synapses=[[0, 1], [0, 1]]), "/m/synapses"),
    (synapses(connect={"pairs": [[0, 1]] * 2}) | measure(of="p.i", stat="max", synapses=[[0, 1]]), "this pair twice"),
    (measure(of="t", stat="corr"), "must name a population"),
    (measure(of="t", stat="mean", across="sum"), "names no group"),
    (measure(of="c.v", stat="mean", to=1) | {"dt": 1e-30}, "the limit is 2^58"),
    (measure(spikes="c", stat="burst_phase", gap=1, reference=2), "there is no neuron 2"),
]


@pytest.mark.parametrize(("config", "words"), REFUSALS, ids=[words for _, words in REFUSALS])
def test_refusal_names_place_and_cause(batch, config, words):
    with pytest.raises(Refused) as refusal:
        batch.plan(config)
    assert refusal.value.status == 1
    assert str(refusal.value).startswith("/") and words in str(refusal.value)


OTHER_MATHEMATICS = [
    *(rate(f"{name}(v)") for name in ("sind", "acoth", "asech", "erfi", "gamma", "exp3", "dsigmoid", "lognormal")),
    *(measure(of="c.v", stat=name) for name in ("median", "sem", "var", "mad", "fast")),
    *(network(method=name) for name in ("rk3", "rk45", "heun", "imp_euler")),
]


@pytest.mark.parametrize("config", OTHER_MATHEMATICS)
def test_no_suggestion_changes_the_mathematics(batch, config):
    with pytest.raises(Refused, match="choose from") as refusal:
        batch.plan(config)
    assert "did you mean" not in str(refusal.value)


SWEPT_TWICE = [{"axis": "x", "set": {"g": [1, 2]}}, {"axis": "y", "set": {"c.a": [1, 2]}}]
WARNINGS = [
    (network(), None),
    (network(description=["any", "JSON"], parameters={}, batch=[]), None),
    (cell(parameters={"a": {"value": 1, "description": "needs no per"}}), None),
    (network(populations={"c": {"model": "lif", "state": {"n": 0}, "on_tick": ["n += 1"]}}), None),
    (network(populations={"c": {"model": "lif", "state": {"vv": 0}}}), "the model has no 'vv'"),
    (network(parameters={"g": 1}), "/parameters/g: nothing reads 'g'"),
    (cell(parameters={"a": "2 * g"}) | {"parameters": {"g": 1}, "batch": SWEPT_TWICE}, "'g' has no effect"),
    (network(populations={"c": {"size": 32768, "spike": {"times": [[1, 32767]]}}}), None),
    (given([[1, 0, 1]]), "only train 0 is played"),
    (given([[1, 0]], train=1), "no third column"),
    (given([[1, 0], [2, 0], [1.5, 1]], refractory=1), None),
    (given([[1, 0], [2, 0]], refractory=1.1), "as little as 1 apart"),
    (given([[1, 0], [9.5, 0]], period=10, refractory=2), "as little as 1.5 apart"),
    (synapses(connect={"when": "1"}, parameters={"w": "log(N_in - 1.5)"}, on_pre=["post.v += w"]), None),
    (synapses(connect={"in_degree": 1}, parameters={"w": "log(N_in - 1.5)"}, on_pre=["post.v += w"]), "NaN"),
    (synapses(delay=1), "nothing reads 'p.delay'"),
    (synapses(delay=2, max_delay=1, on_pre=["post.v += 1"]), "status 4"),
    (measure(of="c.v", stat="mean", to=0.04), "holds no tick"),
]


@pytest.mark.parametrize(("config", "words"), WARNINGS)
def test_warnings(batch, config, words):
    assert [words in warning for warning in batch.plan(config)["warnings"]] == ([True] if words else [])


@pytest.mark.parametrize(
    ("value", "target", "shape"),
    [
        (1, None, [1, 1]),
        ("N * dt * plain", None, [1, 1]),
        ([1, 2], None, [1, 2]),
        ("i", None, [1, 2]),
        ("listed", None, [1, 2]),
        ({"value": 1, "per": []}, None, [1, 2]),
        ("swept", None, [15, 1]),
        ("index(y)", None, [15, 1]),
        (1, "c.a", [15, 1]),
        (1, "c.a[1]", [15, 2]),
        ({"value": 1, "per": "y"}, None, [15, 2]),
        ("swept * listed", None, [15, 2]),
    ],
)
def test_a_parameter_is_as_wide_as_the_configuration_makes_it(batch, value, target, shape):
    targets = dict.fromkeys(["swept", target or "swept"], [1, 2, 3])
    config = cell(parameters={"a": value, "listed": [1, 2]}, on_tick=["v += swept"])
    config |= {"parameters": {"plain": 1, "swept": 1}, "batch": [{"axis": "x", "set": targets}, AXES[1]]}
    assert batch.plan(config)["arrays"]["c.a"]["shape"] == shape


def test_lists_may_stand_in_files_only_where_files_are_allowed(tmp_path):
    (tmp_path / "n.csv").write_text("0\n1\n")
    (tmp_path / "pairs.csv").write_text("0,1\n1,0\n")
    (tmp_path / "table.csv").write_text("c.a\n0\n1\n")
    file = {"file": "n.csv"}
    allowed = Batch(LIBRARY, device="cpu", base_dir=str(tmp_path))
    forbidden = Batch(LIBRARY, device="cpu", base_dir=str(tmp_path / "absent"), allow_files=False)
    for config in (
        network(batch=AXES, only=file),
        network(inputs={"drive": file}),
        cell(parameters={"a": file}),
        cell(state={"v": {"value": file, "per": []}}),
        axis(set={"c.a": file}),
        axis(file="table.csv"),
        synapses(delay=file, connect="one_to_one"),
        synapses(connect={"pairs": {"file": "pairs.csv"}}),
    ):
        assert allowed.plan(config)["files"]
        with pytest.raises(Refused, match="allow_files"):
            forbidden.plan(config)
    allowed.close()
    forbidden.close()


def test_descriptions_fit_their_schema_and_give_a_dimension_one_length():
    schema = json.loads((SOURCE / "schemas/description.json").read_text())
    validator = pytest.importorskip("jsonschema").Draft202012Validator(schema)
    alike = {name: CELL | {"size": size} for size, name in enumerate(["c", "all_c", "c_neuron", "c_neuron_shared"], 2)}
    configs = [(SOURCE, network(populations=alike, batch=[{"axis": "simulation_shared", "count": 2}]))]
    for path in SOURCE.glob("tests/cases/*/*.json"):
        case = json.loads(path.read_text())
        configs += [(path.parent, case["config"])] if "run" in case and "config" in case else []
    for folder, config in configs:
        batch = Batch(LIBRARY, device="cpu", base_dir=str(folder))
        description = batch.plan(config)
        batch.close()
        validator.validate(description)
        lengths = {pair for a in description["arrays"].values() for pair in zip(a["dims"], a["shape"], strict=True)}
        assert len(lengths) == len(dict(lengths))
        assert not dict(lengths).keys() & {*description["arrays"], *(axis["axis"] for axis in config.get("batch", []))}
