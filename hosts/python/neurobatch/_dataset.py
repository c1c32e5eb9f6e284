"""A slice's arrays as a Dataset, as the description's `result` lays them out."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from ._handle import Description
from ._root import FORMAT

OUTPUTS = ("record", "spikes", "measure", "readout", "status")


def held_simulations(description: Description) -> np.ndarray:
    """Their numbers in the whole batch."""
    if "only" in description:
        return np.array(description["only"], np.int64)
    return np.arange(*description["slice"], dtype=np.int64)


def sample_ticks(record: Description, ticks: int) -> range:
    """Of the samples that so many ticks complete. A bin goes by its first."""
    return range(record["from"], min(record.get("to", ticks), ticks) - record.get("bin", 1) + 1, record["every"])


def _along_axis(description: Description, name: str, array: Description) -> np.ndarray:
    """An axis's index, or a column of its labels."""
    k = [axis["name"] for axis in description["axes"]].index(array["axis"])
    axis = description["axes"][k]
    places = held_simulations(description) // axis["stride"] % axis["count"]
    if array["kind"] == "index":
        return np.asarray(places)
    column = axis["labels"][description["result"]["axes"][k]["labels"].index(name)]
    return np.asarray(np.array(column["texts"])[places])


def _values(description: Description, name: str, arrays: Mapping[str, np.ndarray], ticks: int) -> np.ndarray:
    array = description["result"]["arrays"][name]
    if "array" in array:
        values = arrays[array["array"]]
        return values.reshape(len(values), *array["shape"][1:])
    if "axis" in array:
        return _along_axis(description, name, array)
    if "record" not in array:
        labels = description["coordinates"].get(array["dims"][0])
        return held_simulations(description) if labels is None else np.array(labels, array["dtype"])
    if (record := description["arrays"][array["record"]])["kind"] == "spikes":
        sampled = arrays[array["record"]][:, 0]
    else:
        samples = sample_ticks(record, ticks)
        sampled = np.arange(samples.start, samples.stop, samples.step, dtype=np.int64)
    return sampled if array["kind"] == "ticks" else sampled * float(description["dt"])


def to_dataset(description: Description, arrays: Mapping[str, np.ndarray], whole: Mapping[str, Any]) -> xr.Dataset:
    """`arrays` has those that the layout names. `whole` has the attributes that no slice knows."""
    data: dict[str, xr.Variable] = {}
    coordinates: dict[str, xr.Variable] = {}
    for name, array in description["result"]["arrays"].items():
        labels = {key: array[key] for key in ("kind", "unit") if key in array}
        variable = xr.Variable(array["dims"], _values(description, name, arrays, whole["ticks"]), labels)
        if array["kind"] == "spikes":
            variable.attrs["columns"] = ["tick", "simulation", "neuron"]
        (data if array["kind"] in OUTPUTS else coordinates)[name] = variable
    attributes = {"neurobatch_format": FORMAT, "complete": True, **whole, "axes": description["result"]["axes"]}
    attributes |= {key: description[key] for key in ("version", "device", "device_name", "dt", "batch_simulations")}
    return xr.Dataset(data, coordinates, attributes)
