"""Brian2's abstract code as our statements."""

import re
from typing import Any, NamedTuple

import numpy as np
from brian2.parsing.statements import parse_statement
from brian2.utils.stringtools import get_identifiers

from ._brian2_groups import Group
from ._brian2_scope import Names, Scope


class Statement(NamedTuple):
    target: str
    operator: str
    expression: str


def parse(code: str) -> list[Statement]:
    lines = [line.strip() for line in re.split(r"[;\n]", re.sub(r"#.*", "", code))]
    return [Statement(*parse_statement(line)[:3]) for line in lines if line]


def needed(statements: list[Statement], names: Names, is_shared: bool) -> list[Statement]:
    """Those that assign shared variables, or else all others; with the temporaries that they read."""
    kept: list[Statement] = []
    live: set[str] = set()
    later: set[str] = set()  # the shared variables that are assigned further on
    for statement in reversed(statements):
        target, is_temporary = statement.target, names.is_temporary(statement.target)
        if target in live if is_temporary else names[target].scalar == is_shared:
            if later.intersection(names.leaves(statement.expression)):
                raise NotImplementedError(f"'{target}', which reads a shared variable before that is assigned")
            kept.append(statement)
            live = (live - {target} if statement.operator == "=" else live) | get_identifiers(statement.expression)
        elif not is_temporary and not is_shared:
            later.add(target)
    return kept[::-1]


def _assignment(scope: Scope, statement: Statement, keeps_held: bool) -> str:
    variable, place = scope.names[statement.target], scope.place(statement.target)
    if place is None:
        raise NotImplementedError(f"an assignment to the linked variable '{statement.target}'")
    target, operator = place + scope.draft.variable(variable), statement.operator
    is_addition = operator in ("+=", "-=")
    expression = statement.expression
    if not is_addition and operator != "=":
        expression, operator = f"{statement.target} {operator[:-1]} ({expression})", "="
    value = scope.text(expression)
    if variable.is_integer and not is_addition:
        value = f"trunc({value})"
    if keeps_held and (is_free := getattr(variable, "conditional_write", None)) is not None:
        value = f"where({place}{scope.draft.variable(is_free)}, {value}, {0 if is_addition else target})"
    return f"{target} {operator} {value}"


def translate(scope: Scope, statements: list[Statement], keeps_held: bool = True) -> list[str]:
    """Unless `keeps_held`, they also change what is marked `unless refractory` in a refractory neuron."""
    lines = []
    for target, operator, expression in statements:
        if not scope.names.is_temporary(target):
            lines.append(_assignment(scope, Statement(target, operator, expression), keeps_held))
            continue
        value = scope.text(expression if operator == "=" else f"{target} {operator[:-1]} ({expression})")
        scope.temporaries[target] = scope.draft.name_for(("temporary", target), re.sub(r"^_*(?=xi)", "z_", target))
        lines.append(f"{scope.temporaries[target]} = {value}")
    scope.temporaries = {}
    return lines


def _is_sorted_by_source(group: Group) -> bool:
    """Of the synapses onto each neuron."""
    order = np.argsort(group.neurons["post"], kind="stable")
    return bool(((np.diff(group.neurons["pre"][order]) >= 0) | (np.diff(group.neurons["post"][order]) > 0)).all())


def _needs_turns(group: Group, lines: list[str], goes_by_source: bool) -> bool:
    """Brian2's synapses act one after the other. That is the same as all at once if they only add to their neurons."""
    writes = {match.groups() for line in lines if (match := re.match(r"(pre|post)\.(\w+) (\S+)", line))}
    reads = {pair for line in lines for pair in re.findall(r"\b(pre|post)\.(\w+)", line.partition("= ")[2])}
    is_recurrent = writes and group.ends["pre"] is group.ends["post"]
    if is_recurrent and np.isin(group.neurons["pre"], group.neurons["post"]).any():
        for end, name, operator in writes:
            other = "pre" if end == "post" else "post"
            if (other, name) in reads or (operator == "=" and (other, name) in {write[:2] for write in writes}):
                raise NotImplementedError(f"'{group.name}' changing '{name}' at one end while it uses it at the other")
    in_turn = {end for end, name, operator in writes if operator == "=" or (end, name) in reads}
    if "pre" in in_turn or (
        in_turn and any(end == "pre" for end, _, _ in writes) and group.body["connect"] != "one_to_one"
    ):
        raise NotImplementedError(f"'{group.name}' changing its presynaptic neuron other than by a plain addition")
    if in_turn and not goes_by_source and not _is_sorted_by_source(group):
        raise NotImplementedError(f"the order in which '{group.name}' changes a neuron; connect lower sources first")
    return bool(in_turn)


def as_action(
    scope: Scope, statements: list[Statement], goes_by_source: bool = False
) -> tuple[list[str], dict[str, Any]]:
    """Its lines and keys. A synapse's writes land after its last line, so until then temporaries stand in."""
    lines = translate(scope, statements)
    if not _needs_turns(scope.group, lines, goes_by_source):
        return lines, {}
    for name in dict.fromkeys(re.findall(r"^post\.(\w+)", "\n".join(lines), re.MULTILINE)):
        new = scope.draft.name_for(("new", name), f"new_{name}")
        lines = [re.sub(rf"\bpost\.{name}\b", new, line) for line in lines]
        lines = [f"{new} = post.{name}", *lines, f"post.{name} = {new}"]
    return lines, {"in_turn": True}
