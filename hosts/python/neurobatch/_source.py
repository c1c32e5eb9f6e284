"""What a caller gives as a configuration: one of its own, or the result of an earlier run, and `set`."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ._config import Config, Source, with_paths
from ._errors import Error, FileError, InvalidError
from ._handle import Description, Handle, Options, warn
from ._root import is_store, read_root, stores_at
from ._settings import Settings, with_settings

KEPT_CONFIG = "neurobatch_config"  # in the `encoding` of a result in memory


def describe_plan(config: Config, options: Options) -> Description:
    with Handle({**options, "base_dir": config.base_dir}) as handle, config.staged() as text:
        return handle.plan(text)


def _named_by(attributes: Mapping[str, Any], name: str, options: Options) -> Config:
    if not isinstance(attributes.get("configuration"), str):
        raise InvalidError(f"{name} holds no configuration; give a result of neurobatch, with its attributes")
    return Config(attributes["configuration"].encode(), Path(options.get("base_dir") or "").absolute())


def _check_digest(config: Config, digest: Any, name: str, is_copy: bool, options: Options) -> None:
    try:
        is_same = describe_plan(config, {**options, "device": "cpu"})["digest"] == digest
    except Error as error:
        if is_copy:
            raise type(error)(f"cannot run {name} again: {error}") from None
        return  # `set` may yet name the files that are missing
    if not is_same and is_copy:
        raise InvalidError(f"the copies of its files in {name}/_files are damaged; restore them")
    if not is_same:
        warn([f"{name} holds no copies of its files, and they have changed since it was run"])


def _of_store(path: Path, options: Options, digest: Any = None) -> Config:
    """Each shard has the configuration of the whole batch."""
    store, *others = stores_at(path.absolute())
    if not is_store(store):
        raise FileError(f"cannot open {path}: it is a folder, and no result of neurobatch")
    attributes, files = read_root(store)["attributes"], store / "_files"
    if any(read_root(other)["attributes"].get("digest") != attributes.get("digest") for other in others):
        raise InvalidError(f"{path} holds the results of several configurations; name one of them")
    if digest not in (None, attributes.get("digest")):
        raise InvalidError(f"{store} has been overwritten since this result was opened; open it anew")
    config = _named_by(attributes, str(store), options)
    if has_copies := (files / "zarr.json").is_file():
        document = Config.read_text(files / "configuration.json", {}).document
        config = Config(json.dumps(with_paths(document, lambda name: str(files / name))).encode(), config.base_dir)
    _check_digest(config, attributes["digest"], str(store), has_copies, options)
    return config


def _of_result(result: Any, options: Options) -> Config:
    digest, stores = result.attrs.get("digest"), result.encoding.get("source")
    store = Path(stores[0] if isinstance(stores, list) else stores or "")
    if stores and store.is_dir():  # and not a netCDF file
        return _of_store(store, options, digest)
    config: Config = result.encoding.get(KEPT_CONFIG) or _named_by(result.attrs, "the Dataset", options)
    _check_digest(config, digest, "the result", False, options)
    return config


def read_config(source: Source, settings: Settings | None, options: Options) -> Config:
    if hasattr(source, "data_vars"):
        config = _of_result(source, options)
    elif isinstance(source, str | os.PathLike) and os.path.isdir(source):
        config = _of_store(Path(source), options)
    elif not settings:
        return Config.read(source, options)
    elif isinstance(source, Mapping):
        return _with_settings(Config.read({}, options), source, settings, options)
    else:
        config = Config.read_text(source, options)
    if not settings:
        return config
    try:
        document = config.document
    except InvalidError:
        describe_plan(config, {**options, "device": "cpu"})
        raise
    return _with_settings(config, document, settings, options)


def _with_settings(base: Config, document: Mapping[str, Any], settings: Settings, options: Options) -> Config:
    def plan(changed: Mapping[str, Any]) -> Description:
        return describe_plan(base.with_document(changed, options), {**options, "device": "cpu"})

    return base.with_document(with_settings(document, settings, plan), options)
