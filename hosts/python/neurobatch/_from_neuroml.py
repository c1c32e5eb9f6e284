"""NeuroML 2 and LEMS simulations as configurations."""

import os
from pathlib import Path
from typing import Any

from ._errors import InvalidError
from ._importing import require


def from_neuroml(path: str | os.PathLike[str], *, same_tick: bool = False) -> dict[str, Any]:
    """The Simulation that a LEMS file targets, as a configuration in SI. Each OutputColumn is a record.

    `same_tick` accepts a type whose children read its derived variables, although jLEMS gives them older values.
    """
    require("neuroml", "lems", "pyneuroml")
    from ._lems_document import Document
    from ._neuroml_network import Network

    try:
        document = Document(Path(path))
        if not document.model.targets:
            raise InvalidError("there is no Target; give the LEMS file with the Simulation, which includes the model")
        return Network(document, document.find(document.model.targets[0], "the Target"), same_tick).configuration()
    except InvalidError as cause:
        raise InvalidError(f"{path}: {cause}") from None
    except RecursionError:
        raise InvalidError(f"{path}: a type, a component, a segmentGroup or an event leads back to itself") from None
