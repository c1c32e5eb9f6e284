"""CellML and Myokit models as configurations."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ._errors import InvalidError
from ._importing import fold, free_name, read_bytes, require

_INFIX = {
    **{"Plus": "+", "Minus": "-", "Multiply": "*", "Divide": "/", "Quotient": "//", "Remainder": "%", "Power": "^"},
    **{"Equal": "==", "NotEqual": "!=", "More": ">", "Less": "<", "MoreEqual": ">=", "LessEqual": "<="},
    **{"And": "and", "Or": "or"},
}
_PREFIX = {"PrefixPlus": "", "PrefixMinus": "-", "Not": "not "}
_FUNCTIONS = set("Sqrt Sin Cos Tan ASin ACos ATan Exp Log Log10 Floor Ceil Abs".split())


def _text(expression: Any, names: dict[Any, str]) -> str:
    """Every operation among the operands gets brackets, since Myokit's precedence is not ours."""
    kind = type(expression).__name__
    if kind == "Number":
        return repr(expression.eval()).replace("inf", "(1 / 0)").replace("nan", "(0 / 0)")
    if kind == "Name":
        return names[expression.var()]
    if kind == "Derivative":
        return f"({_text(expression.var().rhs(), names)})"
    parts = [_text(part, names) for part in expression]
    if kind in ("If", "Piecewise"):
        cases = zip(parts[:-1:2], parts[1::2], strict=True)
        return "".join(f"where({test}, {value}, " for test, value in cases) + parts[-1] + ")" * (len(parts) // 2)
    if kind in _FUNCTIONS:
        return "(log({}) / log({}))".format(*parts) if len(parts) == 2 else f"{kind.lower()}({parts[0]})"
    for k, part in enumerate(expression):
        inner = type(part).__name__
        goes_on = k == 0 and ({kind, inner} <= {"Plus", "Minus"} or {kind, inner} <= {"Multiply", "Divide"})
        if (inner in _INFIX and not goes_on) or inner in _PREFIX or parts[k].startswith("-"):
            parts[k] = f"({parts[k]})"
    if kind in _PREFIX:
        return _PREFIX[kind] + parts[0]
    if kind in _INFIX:
        return f" {_INFIX[kind]} ".join(parts)
    raise InvalidError(f"Myokit's {kind} is not supported, in {expression}")


def _check_values(document: Any, time: Any) -> None:
    """Myokit would take 0 for a missing value, and leave a named initial value in its source's unit."""
    for variable in (variable for component in document for variable in component):
        source, initial = _source(variable), variable.initial_value()
        name = f"{variable.component().name()}.{variable.name()}"
        if variable.is_state() and variable.is_local() and initial is None:
            raise InvalidError(f"the state {name} has no initial value")
        for other in (read.var() for read in initial.references()) if initial is not None else ():
            if _source(other).units().myokit_unit() != other.units().myokit_unit():
                raise InvalidError(f"{name} starts at {other.name()}, which has another unit where it is defined")
        if source is variable and variable.rhs() is not None:
            for other in (read.var() for read in variable.rhs().references()):
                origin = _source(other)
                if origin.rhs() is None and origin.initial_value() is None and not _is_time(other, time):
                    raise InvalidError(f"{name} reads {other.name()}, which has no value")


def _source(variable: Any) -> Any:
    """The variable that defines this one, in CellML 1 or 2."""
    return variable.value_source() if hasattr(variable, "value_source") else variable.rhs_variable() or variable


def _is_time(variable: Any, time: Any) -> bool:
    if hasattr(variable, "value_source"):
        return variable.value_source() is time
    return variable is time or time in variable.connected_variables()


def _convert_rates(document: Any, time: Any, model: Any) -> None:
    """Myokit converts the values that components pass, but takes each one's derivatives to be by the model's time."""
    import myokit

    def rate(variable: Any) -> Any:
        if variable.is_state():
            return variable.lhs()
        source, factor = variable.rhs()  # Myokit's copy of a state in another unit
        return myokit.Multiply(rate(source.var()), factor)

    for component in document:
        clocks = {variable.units().myokit_unit() for variable in component if _is_time(variable, time)}
        variables = [
            variable
            for variable in model[component.name()].variables()
            if variable.is_state() or any(read.is_derivative() for read in variable.rhs().references())
        ]
        if not variables:
            continue
        if len(clocks) != 1 or not myokit.Unit.can_convert(model.time_unit(), *clocks):
            raise InvalidError(f"the unit of time in the component {component.name()} cannot be converted")
        pace = myokit.Number(float(myokit.Unit.conversion_factor(model.time_unit(), *clocks)))
        for variable in variables:
            rates = {read: rate(read.var()) for read in variable.rhs().references() if read.is_derivative()}
            if pace.eval() != 1:
                rates = {read: myokit.Divide(value, pace) for read, value in rates.items()}
            rhs = variable.rhs().clone(subst=rates)
            variable.set_rhs(myokit.Multiply(rhs, pace) if variable.is_state() and pace.eval() != 1 else rhs)


def _read_cellml(text: bytes) -> Any:
    from lxml import etree
    from myokit.formats import cellml
    from myokit.formats.cellml import v1, v2

    try:
        root = etree.fromstring(text, etree.XMLParser(remove_comments=True, no_network=True))
    except etree.XMLSyntaxError as cause:
        raise InvalidError(f"this is not XML: {cause.msg}") from None
    versions = {cellml.NS_CELLML_1_0: v1, cellml.NS_CELLML_1_1: v1, cellml.NS_CELLML_2_0: v2}
    version = versions.get(etree.QName(root).namespace)
    if not version:
        raise InvalidError(f"this is not CellML 1.0, 1.1 or 2.0: it begins with {root.tag}")
    with warnings.catch_warnings(record=True) as doubts:
        warnings.simplefilter("always")
        document = version.CellMLParser().parse(root)
        time = document.free_variable() if version is v1 else document.variable_of_integration()
        _check_values(document, time)
        model = document.myokit_model()
    for doubt in doubts:
        if "unit conversion" in str(doubt.message):  # Myokit has taken a factor of 1
            raise InvalidError(str(doubt.message))
    _convert_rates(document, time, model)
    return model


def _read(path: str | os.PathLike[str]) -> tuple[Any, Any]:
    import myokit

    text = read_bytes(path)
    if Path(path).suffix.lower() != ".mmt":
        return _read_cellml(text), None
    model, protocol, _ = myokit.parse(text.decode("utf-8-sig", "replace").splitlines())
    if model is None:
        raise InvalidError("there is no [[model]] section")
    return model, protocol


def _pacing(protocol: Any, pace: str, taken: set[str]) -> tuple[dict[str, float], list[str]]:
    """Parameters and equations. As in Myokit, each event ends the one before."""
    parameters: dict[str, float] = {}

    def add(key: str, value: float | None = None) -> str:
        taken.add(name := free_name(f"pace_{key}", taken))
        if value is not None:
            parameters[name] = float(value)
        return name

    # The nudge keeps rounding from moving an edge by a tick.
    now, latest = add("time"), add("latest")
    equations, onsets, levels = [f"{now} = t + 1e-6 * dt"], [], []
    for event in protocol.events():
        start = last = add("start", event.start())
        if event.period():
            period = add("period", event.period())
            beats = f"floor(({now} - {start}) / {period})"
            if event.multiplier():
                beats = f"min({beats}, {add('multiplier', event.multiplier())} - 1)"
            last = f"{start} + {period} * {beats}"
        onsets.append(onset := add("onset"))
        equations.append(f"{onset} = where({now} >= {start}, {last}, -1e300)")
        level, duration = add("level", event.level()), add("duration", event.duration())
        levels.append(f"{level} * ({onset} >= {latest} and {now} < {onset} + {duration})")
    equations += [f"{latest} = {fold('max({}, {})', onsets)}", f"{pace} = {fold('({} + {})', levels)}"]
    return parameters, equations


def _reach(roots: list[Any], paced: Any) -> set[Any]:
    """The variables that these depend on, and themselves."""
    found = set()
    while roots:
        if (variable := roots.pop()) not in found:
            found.add(variable)
            values = [variable.rhs(), *([variable.initial_value()] if variable.is_state() else [])]
            roots += [read.var() for value in values for read in value.references() if variable is not paced]
    return found


def _population(model: Any, protocol: Any, recorded: list[Any]) -> tuple[dict[str, Any], dict[Any, str]]:
    time, pace = model.time(), model.binding("pace")
    names, taken = {time: "t"}, set[str]()
    for variable in model.variables(deep=True):
        if variable is not time:
            names[variable] = free_name(variable.qname(), taken)
            taken.add(names[variable])

    def value(expression: Any) -> float | str:
        return _text(expression, names) if expression.references() else float(expression.eval())

    needed = _reach([*model.states(), *recorded], pace)
    parameters, state, equations = dict[str, float | str](), {}, []
    for variable, name in names.items():
        if variable is time or variable not in needed:
            continue
        if variable is pace and protocol is not None and protocol.events():
            constants, lines = _pacing(protocol, name, taken)
            parameters |= constants
            equations += lines
        elif variable is pace:
            parameters[name] = 0.0
        elif variable.is_state():
            state[name] = value(variable.initial_value())
            equations.append(f"d{name}/dt = {_text(variable.rhs(), names)}")
        elif variable.is_constant() or not variable.rhs().references():
            parameters[name] = value(variable.rhs())
        else:
            equations.append(f"{name} = {_text(variable.rhs(), names)}")
    return {"parameters": parameters, "state": state, "equations": equations}, names


def _configuration(model: Any, protocol: Any, record: Sequence[str] | None) -> dict[str, Any]:
    import myokit

    model.validate()
    if not model.count_states():
        raise InvalidError("the model has no differential equation")
    if protocol is not None and not isinstance(protocol, myokit.Protocol):
        raise InvalidError(f"a {type(protocol).__name__} is not supported; give a myokit.Protocol")
    for name in record or ():
        if not model.has_variable(name):
            raise InvalidError(f"there is no variable '{name}' to record; name it as COMPONENT.VARIABLE")
    voltage = model.label("membrane_potential") or next(model.states())
    recorded = [voltage] if record is None else [model.get(name) for name in record]
    population, names = _population(model, protocol, recorded)
    unit = model.time_unit()
    is_time = unit is not None and myokit.Unit.can_convert(myokit.units.ms, unit)
    millisecond = float(myokit.Unit.conversion_factor(myokit.units.ms, unit)) if is_time else 1
    return {
        "version": 1,
        "dt": float(f"{0.005 * millisecond:.12g}"),
        "duration": float(f"{1000 * millisecond:.12g}"),
        **({"time_unit": str(unit).strip("[]")} if is_time else {}),
        "method": "exp_euler",
        "precision": "float64",
        "populations": {"cell": population},
        "record": {names[v]: {"of": f"cell.{names[v]}"} for v in recorded if v is not model.time()},
    }


def from_cellml(source: Any, *, protocol: Any = None, record: Sequence[str] | None = None) -> dict[str, Any]:
    """A CellML file, a Myokit file or a myokit.Model as a configuration with one population, `cell`.

    `protocol`, a myokit.Protocol, replaces the file's. `record` lists variables such as "ina.INa"; by default the
    membrane potential is recorded, or else the first state.
    """
    require("cellml", "myokit")
    import myokit

    is_model = isinstance(source, myokit.Model)
    try:
        model, own = (source.clone(), None) if is_model else _read(source)
        return _configuration(model, own if protocol is None else protocol, record)
    except (InvalidError, myokit.MyokitError) as cause:
        raise InvalidError(f"{source.name() if is_model else source}: {cause}") from None
