"""An FMU's modelDescription.xml, from the description of a configured batch."""

import ctypes
import math
import re
import warnings
from collections.abc import Collection
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from ._abi import DTYPE_CODES, HOST, Array, Shape
from ._errors import InvalidError, NeurobatchWarning
from ._handle import Description, Handle

# Value references; hosts/fmi/unit.h has the same.
TIME, RUN, FIRST_ARRAY = 0, 1, 2

PARAMETER_KINDS = ("parameter", "input")
OUTPUT_KINDS = ("state", "measure", "readout", "status")

# libxml2, on which most importers stand, refuses an attribute of 10 MB.
LONGEST_START = 8_000_000

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def exposed_arrays(description: Description) -> list[str]:
    """The arrays that become variables, in the order of their value references."""
    return [
        name
        for kind in PARAMETER_KINDS + OUTPUT_KINDS
        for name, array in sorted(description["arrays"].items())
        if array["kind"] == kind and math.prod(array["shape"]) > 0
    ]


def _number_text(value: float) -> str:
    return repr(value).replace("inf", "INF").replace("nan", "NaN")


def _start_text(batch: Handle, name: str, shape: list[int]) -> str | None:
    """A parameter's values, or None if they are too many for XML."""
    if math.prod(shape) * len("0.0 ") > LONGEST_START:
        return None
    values = np.empty(math.prod(shape))
    array = Array(values.ctypes.data, DTYPE_CODES["float64"], HOST, len(shape), Shape(*shape))
    batch.call("nb_get", name.encode(), ctypes.byref(array))
    text = " ".join(map(_number_text, values.tolist()))
    return text if len(text) <= LONGEST_START else None


def _role(batch: Handle, name: str, array: Description, is_input: bool) -> dict[str, str]:
    if array["kind"] in OUTPUT_KINDS:
        variability = "continuous" if array["kind"] == "state" else "discrete"
        return {"causality": "output", "variability": variability, "initial": "calculated"}
    if start := _start_text(batch, name, array["shape"]):
        causality, variability = ("input", "continuous") if is_input else ("parameter", "tunable")
        return {"causality": causality, "variability": variability, "start": start}
    if is_input:
        raise InvalidError(f"--input {name}: it has too many start values to list in XML; pack a smaller `slice`")
    message = f"'{name}' has too many values to list in XML, so importers can read it but not set it"
    warnings.warn(f"{message}; to set it, pack a smaller `slice`", NeurobatchWarning, stacklevel=1)
    return {"causality": "calculatedParameter", "variability": "tunable", "initial": "calculated"}


def _variables(batch: Handle, description: Description, inputs: Collection[str]) -> Element:
    variables = Element("ModelVariables")
    time = {"name": "time", "valueReference": str(TIME), "causality": "independent", "variability": "continuous"}
    SubElement(variables, "Float64", time, description="The model's t, in the model's unit")
    run = {"name": "run", "valueReference": str(RUN), "causality": "parameter", "variability": "fixed", "start": "0"}
    SubElement(variables, "Int64", run, description="Selects the noise and the random initial values")
    for reference, name in enumerate(exposed_arrays(description), FIRST_ARRAY):
        array = description["arrays"][name]
        # No name of a configuration starts with an underscore.
        head = {"name": f"_{name}" if name in ("time", "run") else name, "valueReference": str(reference)}
        note = f"{array['kind']} [{', '.join(array['dims'])}]"
        role = _role(batch, name, array, name in inputs)
        variable = SubElement(variables, array["dtype"].title(), head | role, description=note)
        for length in array["shape"]:
            SubElement(variable, "Dimension", start=str(length))
    return variables


def _structure(variables: Element) -> Element:
    structure = Element("ModelStructure")
    for tag, key, value in ("Output", "causality", "output"), ("InitialUnknown", "initial", "calculated"):
        for variable in variables.findall(f"*[@{key}='{value}']"):
            unknown = SubElement(structure, tag, valueReference=variable.attrib["valueReference"])
            # Only a step changes a state. Without this, importers would take feedback for an algebraic loop.
            if tag == "Output" and variable.get("variability") == "continuous":
                unknown.set("dependencies", "")
    return structure


def _experiment(description: Description) -> Element:
    experiment = Element("DefaultExperiment", startTime="0", stepSize=repr(description["dt"]))
    if "duration_ticks" in description:
        experiment.set("stopTime", f"{description['duration_ticks'] * description['dt']:.15g}")
    return experiment


def _check_inputs(description: Description, inputs: Collection[str]) -> None:
    known = [name for name in exposed_arrays(description) if description["arrays"][name]["kind"] in PARAMETER_KINDS]
    for name in inputs:
        if name not in known:
            raise InvalidError(f"--input {name}: there is no such parameter; choose from: {', '.join(known) or 'none'}")
        if doubt := description["set_warnings"].get(name):
            warnings.warn(doubt, NeurobatchWarning, stacklevel=1)


def model_description(batch: Handle, identifier: str, note: str | None, inputs: Collection[str]) -> bytes:
    description = batch.describe()
    _check_inputs(description, inputs)
    root = Element(
        "fmiModelDescription",
        fmiVersion="3.0",
        modelName=identifier,
        instantiationToken=description["digest"],
        generationTool=f"neurobatch {description['version']}",
        variableNamingConvention="structured",
    )
    if note:
        root.set("description", _NOT_XML.sub("\ufffd", note[:100_000]))
    SubElement(
        root,
        "CoSimulation",
        modelIdentifier=identifier,
        canGetAndSetFMUState="true",
        canSerializeFMUState="true",
        canHandleVariableCommunicationStepSize="true",
        fixedInternalStepSize=repr(description["dt"]),
    )
    categories = SubElement(root, "LogCategories")
    for category in "logStatusError", "logStatusWarning":
        SubElement(categories, "Category", name=category)
    variables = _variables(batch, description, inputs)
    root.extend([_experiment(description), variables, _structure(variables)])
    indent(root)
    return bytes(tostring(root, encoding="UTF-8", xml_declaration=True))
