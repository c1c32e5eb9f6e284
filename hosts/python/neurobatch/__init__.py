"""Many copies of a small neural network, simulated at once on a GPU or the CPU.

`run` takes a configuration to an xarray.Dataset, and `Batch` steps one by hand. `open`, `unstack`, `table`,
`spikes` and `plot` work on results.
"""

import importlib
from typing import TYPE_CHECKING

from ._abi import schema
from ._errors import (
    CompilerError,
    DeviceError,
    Error,
    FileError,
    InvalidError,
    NeurobatchWarning,
    NoMemoryError,
    UnknownNameError,
    WrongStateError,
    WrongVersionError,
)
from ._library import library_path

__all__ = [
    "Batch",
    "CompilerError",
    "DeviceError",
    "Error",
    "FileError",
    "Frame",
    "InvalidError",
    "NeurobatchWarning",
    "NoMemoryError",
    "Simulator",
    "UnknownNameError",
    "WrongStateError",
    "WrongVersionError",
    "fit",
    "from_brian2",
    "from_cellml",
    "from_neuroml",
    "library_path",
    "morphology",
    "open",
    "plan",
    "plot",
    "ridge",
    "run",
    "schema",
    "spikes",
    "table",
    "unstack",
    "verify",
]

# The rest is imported on first use: NumPy and xarray would delay the command `neurobatch` by a second.
if TYPE_CHECKING:
    from ._batch import Batch, plan
    from ._fit import fit
    from ._frame import Frame
    from ._from_brian2 import from_brian2
    from ._from_cellml import from_cellml
    from ._from_neuroml import from_neuroml
    from ._morphology import morphology
    from ._open import open
    from ._plot import plot
    from ._ridge import ridge
    from ._run import run
    from ._simulator import Simulator
    from ._table import spikes, table
    from ._unstack import unstack
    from ._verify import verify

    __version__: str
else:

    def __getattr__(name):
        if name == "__version__":
            return importlib.import_module("._abi", __name__).version()
        if name not in __all__:
            raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
        module = {"plan": "_batch", "spikes": "_table"}.get(name, f"_{name.lower()}")
        globals()[name] = getattr(importlib.import_module(f".{module}", __name__), name)
        return globals()[name]

    def __dir__():
        return [*__all__, "__version__"]
