"""Copies a configuration's simulations along a new first axis, on which some parameters get values of their own."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._config import SECTIONS, Config, Document
from ._errors import InvalidError
from ._handle import Description, Options
from ._importing import free_name


def _along(value: Any, axes: dict[str, int], has_names: bool = False) -> Any:
    """What differed between simulations now differs along the old axes alone, so every copy has the same."""
    if not isinstance(value, dict):
        return value
    copy = {key: _along(part, axes, not has_names and key in SECTIONS) for key, part in value.items()}
    if not has_names and copy.get("per") == "simulation":
        copy["per"] = list(axes)
        rows = copy.get("value")
        if len(axes) > 1 and isinstance(rows, list) and len(rows) == np.prod(list(axes.values())):
            copy["value"] = np.reshape(rows, [*axes.values(), *np.shape(rows)[1:]])
    return copy


def _target(text: str, arrays: Description) -> str:
    """Setting one element is enough to give an array all of them."""
    name, _, index = re.sub(r"\s", "", text).partition("[")
    if index == ":]" and name in arrays:
        return f"{name}[{','.join('0' * (len(arrays[name]['dims']) - 1))}]"
    return text


def with_candidates(
    config: Config,
    description: Description,
    values: Mapping[str, np.ndarray],
    options: Options,
    *,
    is_noise_shared: bool,
    **keys: Any,
) -> tuple[Config, str]:
    """Also gives the new axis's name. `keys` replace the configuration's own, and None removes one."""
    if description["simulations"] != description["batch_simulations"]:
        raise InvalidError("each candidate runs the whole batch; remove 'slice' and 'only'")
    axes = {axis["name"]: axis["count"] for axis in description["axes"]}
    name = free_name("candidate", axes)
    document: Document = _along(config.document, axes)
    noise = {"per": list(axes)} | document.get("noise", {})
    per = [noise["per"]] if isinstance(noise["per"], str) else noise["per"]
    document["noise"] = noise | {"per": per if is_noise_shared else [name, *per]}
    axis = {"axis": name, "set": {_target(text, description["arrays"]): row for text, row in values.items()}}
    document |= {"batch": [axis, *document.get("batch", [])], **keys}
    return config.with_document({key: part for key, part in document.items() if part is not None}, options), name
