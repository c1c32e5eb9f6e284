"""A LEMS file with all that it includes: PyLEMS's types and units, and the components as they are written."""

import importlib.util
import logging
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from ._errors import InvalidError
from ._importing import read_bytes

# PyLEMS sets up the program's logging when it is imported, unless there is a handler already.
logging.root.addHandler(_stand_in := logging.NullHandler())
try:
    from lems.base.errors import LEMSError
    from lems.model.model import Model
    from lems.parser.LEMS import LEMSFileParser, LEMSXMLNode
finally:
    logging.root.removeHandler(_stand_in)

_CORE_FOLDER = "NeuroML2CoreTypes"
_NUMBER = r"(?:\d+(?:\.(?![a-z]+\.)\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_TOKEN = re.compile(rf"\s*(?:(?P<number>{_NUMBER})|(?P<call>\w+)\s*\(|(?P<name>\w+)|(?P<sign>\.[a-z]+\.|\S))")
_SIGNS = {f".{word}.": sign for word, sign in {"gt": ">", "lt": "<", "eq": "==", "and": "and", "or": "or"}.items()}
_SIGNS |= {".geq.": ">=", ".ge.": ">=", ".leq.": "<=", ".le.": "<=", ".neq.": "!=", ".ne.": "!="}
_SIGNS |= {sign: sign for sign in "+-*/^"}
_CALLS = {name: (f"{name}(", ")") for name in "exp log sqrt sin cos tan sinh cosh tanh abs ceil floor".split()}
_CALLS |= {"random": ("uniform(0, ", ")"), "H": ("(0.5 + 0.5 * sign(", "))")}


def translate(text: str, resolve: Callable[[str], str]) -> str:
    """A LEMS expression in our language. PyLEMS's own tree is not used, since it takes -x^2 for (-x)^2."""
    written, is_operand_next = "", True
    levels: list[tuple[str, set[str]]] = [("", set())]  # for each open bracket: what closes it, and the signs so far
    for token in _TOKEN.finditer(text):
        sign, seen = token["sign"], levels[-1][1]
        if token["call"] in _CALLS or sign == "(":
            opening, closing = _CALLS.get(token["call"], ("(", ")"))
            levels.append((closing, set()))
            written, is_operand_next = written + opening, True
        elif token["number"] or token["name"]:
            written, is_operand_next = written + (token["number"] or resolve(token["name"])), False
        elif sign == ")" and len(levels) > 1:
            written += levels.pop()[0]
        elif sign in ("+", "-") and is_operand_next:
            written += sign
        elif sign in _SIGNS:
            if (sign == "^" and "^" in seen) or (sign == ".and." and ".or." in seen):
                raise InvalidError(f"simulators read '{text}' in different ways; add brackets")
            seen.discard("^")
            seen.add(sign)
            written, is_operand_next = written + ("^" if sign == "^" else f" {_SIGNS[sign]} "), True
        else:
            raise InvalidError(f"'{token['call'] or sign}' is not supported, in '{text}'")
    return written


@dataclass
class Component:
    tag: str
    attributes: dict[str, str]
    children: list["Component"]
    # What a cell with a morphology adds: values in place of the type's own, and 1 for each compartment that has this.
    given: dict[str, Any] = field(default_factory=dict)
    inside: list[int] | None = None

    @property
    def type(self) -> str:
        return self.attributes.get("type", self.tag)

    @property
    def id(self) -> str:
        return self.attributes.get("id", self.tag)

    def __str__(self) -> str:
        return f"{self.type} '{self.id}'" if "id" in self.attributes else self.type

    def __getitem__(self, name: str) -> str:
        if name not in self.attributes:
            raise InvalidError(f"{self} has no '{name}'")
        return self.attributes[name]

    def whole(self, name: str, default: int | None = None) -> int:
        text = self[name] if default is None else self.attributes.get(name, str(default))
        if not re.fullmatch(r"\s*\d+(\.0*)?\s*", text):
            raise InvalidError(f"{self}: {name} is '{text}', but must be a whole number")
        return int(float(text))

    def tagged(self, tag: str) -> list["Component"]:
        return [child for child in self.children if child.tag == tag]

    def parts(self) -> list["Component"]:
        """The children that are more than remarks."""
        return [child for child in self.children if child.tag not in ("notes", "annotation", "property")]


@dataclass
class Type:
    """A component type with what it inherits. As in jLEMS, its own dynamics or structure replaces its base's."""

    lineage: list[str]  # its own name first
    values: dict[str, Any]  # parameters, derived parameters, constants and properties
    slots: dict[str, Any]  # for children
    attachments: list[str]
    dynamics: Any
    structure: Any


def _component(node: Any) -> Component:
    return Component(node.tag, node.attrib, [_component(child) for child in node.children])


class _Parser(LEMSFileParser):
    """Leaves includes and components to the document: PyLEMS forgets a child's tag, and mixes up folders."""

    def __init__(self, document: "Document", folder: Path | None) -> None:
        super().__init__(document.model)
        self.document, self.folder = document, folder
        self.valid_children["regime"].append("onevent")
        self.valid_children["lems"].append("constant")
        self.tag_parse_table["assertion"] = lambda node: None

    def process_nested_tags(self, node: Any, tag: str = "") -> None:
        for child in node.children if self.current_component_type else ():
            if child.ltag == "derivedparameter" and "value" not in child.lattrib:
                raise InvalidError(f"a DerivedParameter needs a value, in {self.current_component_type.name}")
            for key in child.lattrib.keys() & {"value", "test", "condition"}:
                child.lattrib[key] = re.sub(r"\bln\s*\(", "log(", child.lattrib[key])
        super().process_nested_tags(node, tag)

    def parse_include(self, node: Any) -> None:
        if self.folder:
            self.document.include(node.lattrib.get("file") or node.lattrib.get("href", ""), self.folder)

    def parse_component(self, node: Any) -> None:
        self.parse_component_by_typename(node, node.tag)

    def parse_component_by_typename(self, node: Any, type_: str) -> None:
        if self.current_component_type:
            raise InvalidError(f"{node.tag} is not supported there, in the type {self.current_component_type.name}")
        component = _component(node)
        self.document.components.setdefault(component.id, []).append(component)


class Document:
    def __init__(self, path: Path) -> None:
        self.model = Model()
        self.components: dict[str, list[Component]] = {}
        self._types: dict[str, Type] = {}
        self._read: set[Path] = set()
        self._core = self._read_core_types()
        self.core_types = set(self.model.component_types.keys())
        self.read(path)

    def _read_core_types(self) -> set[str]:
        """They are in the archive that pyNeuroML ships. Importing that package would take seconds."""
        package = importlib.util.find_spec("pyneuroml")
        assert package and package.origin
        with zipfile.ZipFile(max(Path(package.origin).parent.glob("lib/jNeuroML*.jar"))) as archive:
            names = [name for name in archive.namelist() if re.fullmatch(rf"{_CORE_FOLDER}/\w+\.xml", name)]
            for name in names:
                _Parser(self, None).process_nested_tags(LEMSXMLNode(ElementTree.XML(archive.read(name))))
        return {Path(name).name for name in names}

    def read(self, path: Path) -> None:
        if path.resolve() in self._read:
            return
        is_included = bool(self._read)
        self._read.add(path.resolve())
        try:
            _Parser(self, path.parent).parse(read_bytes(path))
        except (ElementTree.ParseError, LEMSError, InvalidError, KeyError, ValueError) as cause:
            reason = f"this is not XML: {cause}" if isinstance(cause, ElementTree.ParseError) else str(cause)
            raise InvalidError(f"{path}: {reason}" if is_included else reason) from None

    def include(self, name: str, folder: Path) -> None:
        if "://" in name:
            raise InvalidError(f"the URL {name} is not fetched; download the file, and include it by its path")
        path = folder / name.replace("\\", "/")
        if path.name not in self._core or path.exists():
            self.read(path)

    def find(self, name: str, user: object) -> Component:
        found = self.components.get(name, [])
        if not found:
            raise InvalidError(f"{user} names '{name}', which no included file defines")
        if any(other != found[0] for other in found):
            raise InvalidError(f"{user} names '{name}', which is defined in {len(found)} different ways")
        if "extends" not in found[0].attributes:
            return found[0]
        own, base = found[0], self.find(found[0]["extends"], found[0])
        return Component(base.tag, base.attributes | own.attributes, base.children + own.children)

    def type(self, name: str) -> Type:
        if name not in self._types:
            own = self.model.component_types.get(name)
            if own is None:
                raise InvalidError(f"the type '{name}' is not known; include the file with its ComponentType")
            base = self.type(own.extends) if own.extends else Type([], {}, {}, [], own.dynamics, own.structure)
            values = dict(base.values)
            for declared in own.constants, own.properties, own.parameters, own.derived_parameters:
                values.update(declared.items())
            self._types[name] = Type(
                [name, *base.lineage],
                values,
                base.slots | dict(own.children.items()),
                list(dict.fromkeys([*base.attachments, *own.attachments.keys()])),
                own.dynamics if any(vars(own.dynamics).values()) else base.dynamics,
                own.structure if any(vars(own.structure).values()) else base.structure,
            )
        return self._types[name]

    def _powers(self, dimension: str | None) -> list[int]:
        return [getattr(self.model.dimensions.get(dimension), base, 0) for base in "lmtiknj"]

    def number(self, text: str, dimension: str | None, place: str) -> float:
        """In SI."""
        parts = re.fullmatch(rf"\s*([-+]?{_NUMBER})\s*([A-Za-z_]\w*)?\s*", text)
        if not parts:
            raise InvalidError(f"{place} is '{text}', which is not a number with a unit")
        number, symbol = parts.groups("")
        if symbol and symbol not in self.model.units:
            raise InvalidError(f"{place} has the unknown unit '{symbol}'")
        found = self._powers(self.model.units[symbol].dimension if symbol else None)
        if dimension not in ("*", None) and found != self._powers(dimension) and (symbol or float(number)):
            wanted = "no unit" if dimension == "none" else f"a unit of {dimension}"
            raise InvalidError(f"{place} is '{text}', but needs {wanted}")
        return float(f"{self.model.get_numeric_value(number + symbol):.15g}")

    def quantity(self, component: Component, name: str, dimension: str = "none", default: float | None = None) -> float:
        if default is not None and name not in component.attributes:
            return default
        return self.number(component[name], dimension, f"{component}: {name}")

    def si_unit(self, dimension: str | None) -> str | None:
        plain = (unit for unit in self.model.units if (unit.power, unit.scale, unit.offset) == (0, 1, 0))
        return next((unit.symbol for unit in plain if unit.dimension == dimension), None)
