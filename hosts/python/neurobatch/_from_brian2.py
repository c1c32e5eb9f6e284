"""nb.from_brian2."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._errors import InvalidError
from ._importing import require

MOST_LISTED = 1 << 21  # numbers; JSON has a limit of size, and none for NaN


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_json(part) for key, part in value.items()}
    is_listed = isinstance(value, np.ndarray | np.generic) and value.size <= MOST_LISTED and np.isfinite(value).all()
    return value.tolist() if is_listed else copy.copy(value)


def from_brian2(network: Any, duration: Any, *, namespace: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """A configuration that runs a brian2.Network from its present state, in SI and float64.

    Constants are found as `Network.run` finds them, and become top-level parameters. Monitors become records.
    What cannot be reproduced raises NotImplementedError. The network is left as it is.
    """
    require("brian2", "brian2")
    import brian2
    from brian2.core.namespace import get_local_namespace

    from ._brian2_network import Conversion, prepare

    if not isinstance(network, brian2.Network):
        raise InvalidError(
            f"from_brian2 needs a brian2.Network, not a {type(network).__name__}; try Network(collect())"
        )
    if not brian2.have_same_dimensions(duration, brian2.second) or not duration > 0 * brian2.second:
        raise InvalidError(f"the duration must be a positive time with its unit, such as 200 * ms, not {duration!r}")
    if isinstance(network, brian2.MagicNetwork):
        network._update_magic_objects(level=1)
    names = dict(get_local_namespace(level=1) if namespace is None else namespace)
    target, brian2.prefs.codegen.target = brian2.prefs.codegen.target, "numpy"  # which has nothing to compile
    try:
        conversion = Conversion(network, prepare(network, duration, names), names, is_resumable=False)
    finally:
        brian2.prefs.codegen.target = target
    network.after_run()
    if not conversion.draft.groups:
        raise InvalidError("the network has nothing to run; add its groups to it")
    config: dict[str, Any] = _as_json(conversion.config)
    return config
