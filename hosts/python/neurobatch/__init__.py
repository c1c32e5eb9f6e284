"""Many copies of a small neural network, simulated at once on a GPU or the CPU."""

from ._abi import schema
from ._errors import Error, NeurobatchWarning
from ._library import library_path

__all__ = ["Error", "NeurobatchWarning", "library_path", "schema"]
