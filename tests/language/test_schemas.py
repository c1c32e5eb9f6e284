"""The schemas are real JSON Schema 2020-12, and the library's validator agrees with Python's."""

import copy
import json
import random
import subprocess

import pytest
from paths import BUILD, SOURCE

Validator = pytest.importorskip("jsonschema").Draft202012Validator
SCHEMAS = {path.stem: json.loads(path.read_text()) for path in sorted(SOURCE.glob("schemas/*.json"))}
OPTIONS = {"device": "cuda:1", "threads": 2, "memory_limit": 1e9, "cache_dir": "c", "allow_files": False}
ODD_VALUES = [
    *(None, True, 0, 1, -1, 2.0, 0.5, 32767, 32768, 32769, 2**40 + 1, 2**53, 2**53 + 1, 1e300),
    *("", "a", "2a", "a.b", "all", "corr", "count", "burst_count", "burst_phase", "sum", "cuda:"),
    *([], [0], [0, 0.0], [0, 1], [[0, 1]], [0, 1, 2], ["a"], ["a", "a"], [[[1]]]),
    *({}, {"file": "f"}, {"file": "f", "per": []}, {"value": 1}, {"pairs": []}, {"linspace": [0, 1, 2]}),
]


def configurations():
    cases = [json.loads(path.read_text()) for path in sorted(SOURCE.glob("tests/cases/*/*.json"))]
    others = sorted([*SOURCE.glob("bench/*.json"), *SOURCE.glob("examples/**/*.json")])
    return [case["config"] for case in cases if "config" in case] + [json.loads(p.read_text()) for p in others]


def containers(value):
    """Every object and list, but of a list's items only the first two."""
    if isinstance(value, dict | list):
        yield value
        for item in value.values() if isinstance(value, dict) else value[:2]:
            yield from containers(item)


def keys_of(schema):
    """The keys that a schema allows in its closed objects, with their own schemas."""
    closed = [
        part for part in containers(schema) if isinstance(part, dict) and part.get("additionalProperties") is False
    ]
    return [item for part in closed for item in part["properties"].items()]


def shortened(value):
    if isinstance(value, dict):
        return {key: shortened(item) for key, item in value.items()}
    return [shortened(item) for item in value[:3]] if isinstance(value, list) else value


def mutated(document, keys, rng):
    document = shortened(document)
    target = rng.choice(list(containers(document)))
    places = list(target) if isinstance(target, dict) else list(range(len(target)))
    value, how = copy.deepcopy(rng.choice(ODD_VALUES)), rng.choice(["replace", "remove", "add"])
    if how == "replace" and places:
        target[rng.choice(places)] = value
    elif how == "remove" and places:
        del target[rng.choice(places)]
    elif isinstance(target, dict):
        target[rng.choice([*keys, "2a", "a b"])] = value
    else:
        target.append(value)
    return document


def assert_agreement(name, documents):
    """Returns how many documents are valid."""
    lines = "".join(json.dumps(document) + "\n" for document in documents)
    command = [BUILD / "tests/tools/validate", name]
    verdicts = subprocess.run(command, input=lines, text=True, capture_output=True, check=True).stdout.splitlines()
    validator = Validator(SCHEMAS[name])
    for document, verdict in zip(documents, verdicts, strict=True):
        assert validator.is_valid(document) == (verdict == "ok"), (verdict, document)
    return verdicts.count("ok")


@pytest.mark.parametrize("name", SCHEMAS)
def test_schema_is_valid_and_describes_every_key(name):
    Validator.check_schema(SCHEMAS[name])
    assert SCHEMAS[name]["$schema"] == Validator.META_SCHEMA["$id"]
    assert [key for key, schema in keys_of(SCHEMAS[name]) if "description" not in schema] == []


def test_validators_agree_on_every_configuration():
    assert assert_agreement("config", configurations()) > 80


def test_catalogue_fits_the_schema():
    models = {path.stem: json.loads(path.read_text()) for path in SOURCE.glob("schemas/models/*.json")}
    config = {"version": 1, "dt": 1, "method": "euler", "models": models, "populations": {"a": {}}}
    assert models and assert_agreement("config", [config]) == 1


@pytest.mark.parametrize(("name", "count"), [("config", 2000), ("options", 500)])
def test_validators_agree_on_mutations(name, count):
    rng = random.Random(1)
    originals = configurations() if name == "config" else [OPTIONS]
    keys = sorted({key for key, _ in keys_of(SCHEMAS[name])})
    valid = assert_agreement(name, [mutated(rng.choice(originals), keys, rng) for _ in range(count)])
    assert count / 10 < valid < count * 9 / 10
