"""`set=`, which changes a configuration's document as the command line's --set does."""

import difflib
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ._abi import schema
from ._config import Document
from ._errors import InvalidError
from ._handle import Description

Settings = Mapping[str, Any]

# The sections whose entries a dotted name may start with, and their places in the schema.
_OWNERS = {"populations": "population", "projections": "projection", "inputs": "input"}
_OWNERS |= {"record": "record", "measure": "measure", "readouts": "readout"}
_ELEMENT_AXIS_NOTE = "made by --set"


def _copy(value: Any) -> Any:
    """Of the containers alone, since arrays are replaced and never changed."""
    if isinstance(value, Mapping):
        return {key: _copy(member) for key, member in value.items()}
    return [_copy(item) for item in value] if isinstance(value, list | tuple) else value


def _members(owner: Any, key: str) -> Document:
    members = owner.get(key) if isinstance(owner, dict) else None
    return members if isinstance(members, dict) else {}


def _schema_keys(rule: Any, prefix: str, place: str) -> Iterator[tuple[str, str]]:
    for key, inner in _members(rule, "properties").items():
        yield prefix + key, f"{place}/{key}"
        yield from _schema_keys(inner, f"{prefix}{key}.", f"{place}/{key}")


def _names(document: Document, description: Description) -> Iterator[tuple[str, str]]:
    """Each name with a JSON pointer that it may mean. The description adds what groups have from their models."""
    rules = schema("config")
    yield from ((name, f"/parameters/{name}") for name in _members(document, "parameters"))
    yield from _schema_keys(rules, "", "")
    for section, definition in _OWNERS.items():
        for name, owner in _members(document, section).items():
            for part in "parameters", "state":
                yield from ((f"{name}.{key}", f"/{section}/{name}/{part}/{key}") for key in _members(owner, part))
            yield from _schema_keys(rules["$defs"][definition], f"{name}.", f"/{section}/{name}")
    for name, array in description.get("arrays", {}).items():
        group, _, key = name.partition(".")
        section = "populations" if group in _members(document, "populations") else "projections"
        if key and array["kind"] in ("parameter", "state") and (section, key) != ("projections", "delay"):
            yield name, f"/{section}/{group}/{'state' if array['kind'] == 'state' else 'parameters'}/{key}"


def _place_of(name: str, document: Document, description: Description) -> str | None:
    places = list(dict.fromkeys(place for known, place in _names(document, description) if known == name))
    if len(places) > 1:
        raise InvalidError(f"set: '{name}' may mean {places[0]} or {places[1]}; write one of those in its place")
    return places[0] if places else None


def _put(parent: Any, keys: list[str], value: Any, name: str) -> None:
    """Makes the objects that are missing on the way. None removes what is there."""
    key, *rest = keys
    if isinstance(parent, list):
        if key != "-" and not (key.isdecimal() and int(key) < len(parent)):
            fault = f"a list of {len(parent)} has no item '{key}'; items count from 0, and - appends one"
            raise InvalidError(f"set: '{name}': {fault}")
        at = len(parent) if key == "-" else int(key)
        if rest:
            parent += [{}] * (key == "-")
            _put(parent[at], rest, value, name)
        else:
            parent[at : at + 1] = [] if value is None else [value]
    elif not isinstance(parent, dict):
        raise InvalidError(f"set: '{name}': the configuration cannot hold '{key}' there; set the whole value")
    elif rest:
        _put(parent.setdefault(key, {}), rest, value, name)
    elif value is not None:
        parent[key] = value
    elif parent.pop(key, None) is None:
        raise InvalidError(f"set: '{name}': the configuration has no '{key}' there to remove")


def _set_element(document: Document, target: str, value: Any) -> None:
    """An axis of one entry is the configuration's way to set one element. It renumbers nothing."""
    if value is None or isinstance(value, list | dict) or len(getattr(value, "shape", ())):
        raise InvalidError(f"set: '{target}': one element takes a number or an expression")
    axes = document.setdefault("batch", [])
    if not (axes and isinstance(axes[-1], dict) and axes[-1].get("description") == _ELEMENT_AXIS_NOTE):
        axis = {"axis": "setting", "description": _ELEMENT_AXIS_NOTE, "count": 1, "set": {}}
        _put(axes, ["-"], axis, target)
    axes[-1]["set"][target] = value if isinstance(value, str) else [value]


def _apply(document: Document, name: str, value: Any, description: Description) -> bool:
    if "[" in name and not name.startswith("/"):
        _set_element(document, name, value)
    elif place := name if name.startswith("/") else _place_of(name, document, description):
        _put(document, place.split("/")[1:], value, name)
    else:
        return False
    return True


def _check_not_swept(name: str, description: Description) -> None:
    for k, axis in enumerate(description["axes"]):
        if name in (re.sub(r"\s", "", swept["target"]) for swept in axis["targets"]):
            raise InvalidError(
                f"set: the axis '{axis['name']}' sweeps {name}, so this would have no effect; change the axis, as in "
                f"set={{'/batch/{k}/set/{name}': [1, 2, 3]}}"
            )


def with_settings(given: Mapping[str, Any], settings: Settings, plan: Callable[[Document], Description]) -> Document:
    if not isinstance(settings, Mapping) or not all(isinstance(name, str) for name in settings):
        raise InvalidError("`set` is a dict from names to values, such as {'cell.g_k': 30}")
    document: Document = _copy(given)
    values = {re.sub(r"\s", "", name): _copy(value) for name, value in settings.items()}
    # What a model gives its group is known only from a description, so those names come last.
    inherited = [name for name, value in values.items() if not _apply(document, name, value, {})]
    description = plan(document)
    for name in inherited:
        if not _apply(document, name, values[name], description):
            known = [known for known, _ in _names(document, description)]
            near = [k for k in known if k.partition(".")[2] == name] or difflib.get_close_matches(name, known, 1, 0.75)
            mend = f"did you mean '{near[0]}'?" if near else "plan(config)['arrays'] has the parameters"
            raise InvalidError(f"set: '{name}' is no parameter, initial value or setting; {mend}")
    for name in values:
        if _place_of(name, document, description):
            _check_not_swept(name, description)
    return document
