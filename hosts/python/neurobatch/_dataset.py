"""A slice's arrays as a Dataset, laid out as doc/cli.md lays out a store."""

import re
from collections.abc import Hashable, Mapping, Sequence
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
    return range(record["from"], min(record.get("to", ticks), ticks), record["every"])


class _Builder:
    def __init__(self, description: Description, arrays: Mapping[str, np.ndarray]) -> None:
        self.description, self.arrays = description, arrays
        self.variables: dict[str, xr.Variable] = {}
        self.reserved: set[Hashable] = {"zarr.json"}

    def free_name(self, name: str) -> str:
        while name in self.variables or name in self.reserved:
            name += "_"
        return name

    def add(self, kind: str, name: str, dims: Sequence[str], values: np.ndarray) -> str:
        name = self.free_name(name)
        self.variables[name] = xr.Variable(dims, values, {"kind": kind})
        return name

    def described(self, *kinds: str) -> list[tuple[str, Description]]:
        arrays = self.description["arrays"].items()
        return [(name, array) for kind in kinds for name, array in arrays if array["kind"] == kind]

    def add_labels(self) -> None:
        self.add("labels", "simulation", ["simulation"], held_simulations(self.description))
        lambdas = {array["dims"][1] for _, array in self.described("readout")}
        for dim, labels in self.description["coordinates"].items():
            self.add("labels", dim, [dim], np.array(labels, np.float64 if dim in lambdas else np.int64))

    def add_axes(self) -> list[dict[str, Any]]:
        axes = [dict(axis) for axis in self.description["axes"]]
        for axis in axes:
            axis["targets"] = [
                self.add("swept", re.sub(r"\s", "", swept["target"]), ["simulation"], self.arrays[swept["array"]])
                for swept in axis["targets"]
            ]
        for axis in axes:
            if "labels" in axis:
                axis["labels"] = [self.add_text(column, self.places(axis)) for column in axis["labels"]]
        for axis in axes:
            name = axis["name"] + ("_index" if axis["name"] in self.variables else "")
            axis["index"] = self.add("index", name, ["simulation"], self.places(axis))
        return axes

    def places(self, axis: Mapping[str, Any]) -> np.ndarray:
        return np.asarray(self.variables["simulation"].values // axis["stride"] % axis["count"])

    def add_text(self, column: Mapping[str, Any], places: np.ndarray) -> str:
        """A column may have any name, even that of a dimension which has no coordinate."""
        self.reserved |= {dim for v in self.variables.values() for dim in v.dims[v.attrs["kind"] == "record" :]}
        return self.add("text", column["name"], ["simulation"], np.array(column["texts"])[places])

    def add_times(self, ticks: int) -> None:
        dt = self.description["dt"]
        for name, array in self.described("record"):
            record, time = self.variables[name], self.free_name(f"{name}_time")
            record.dims = (time, *record.dims[1:])
            samples = sample_ticks(array, ticks)
            sampled = np.arange(samples.start, samples.stop, samples.step, dtype=np.int64)
            self.add("times", time, [time], sampled * float(dt))
            self.add("ticks", f"{name}.tick", [time], sampled)
        for name, array in self.described("spikes"):
            self.variables[name].attrs["columns"] = ["tick", "simulation", "neuron"]
            self.add("times", f"{name}_time", array["dims"][:1], self.arrays[name][:, 0] * float(dt))


def to_dataset(description: Description, arrays: Mapping[str, np.ndarray], whole: Mapping[str, Any]) -> xr.Dataset:
    """`arrays` has the outputs and the swept values. `whole` has the attributes that no slice knows."""
    builder = _Builder(description, arrays)
    outputs = [builder.add(a["kind"], name, a["dims"], arrays[name]) for name, a in builder.described(*OUTPUTS)]
    builder.add_labels()
    axes = builder.add_axes()
    builder.add_times(whole["ticks"])
    attributes = {"neurobatch_format": FORMAT, "complete": True, **whole, "axes": axes}
    attributes |= {key: description[key] for key in ("version", "device", "device_name", "dt", "batch_simulations")}
    data = {name: builder.variables.pop(name) for name in outputs}
    return xr.Dataset(data, builder.variables, attributes)
