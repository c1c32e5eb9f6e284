"""python -m neurobatch fmu: packs a configuration, its files, the plugin and the FMI adapter."""

import argparse
import json
import platform
import re
import shutil
import sys
import tempfile
import warnings
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ._abi import schema
from ._config import Config, with_paths
from ._errors import Error, FileError, InvalidError, NeurobatchWarning
from ._fmu_xml import exposed_arrays, model_description
from ._handle import Handle
from ._library import PACKAGE, beside_plugin, library_path

DEPENDENCIES = """\
This FMU was packed by neurobatch, and compiles its kernels when it is instantiated. It needs

- Linux, with a C library no older than that of the machine that built neurobatch;
- Jansson 2.14 or later (Debian and Ubuntu: libjansson4), unless it is among the binaries;
- on the CPU, a C compiler (gcc or clang), and for readouts and `corr` OpenBLAS;
- on a GPU, an NVIDIA driver of version 525 or later and NVRTC 12 or 13, and for readouts and
  `corr` cuBLAS and cuSOLVER. NEUROBATCH_CUDA_PATH may name their folder.

NEUROBATCH_FMU_OPTIONS, a JSON object such as {"device": "cpu", "threads": 4}, overrides the options.
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", type=Path, help="a configuration; its files are packed too")
    parser.add_argument("-o", "--output", metavar="X.fmu", type=Path, required=True, help="the FMU to write")
    parser.add_argument("--device", default="auto", help="where the FMU runs: auto (the default), cpu, cuda or cuda:N")
    parser.add_argument(
        "--input", metavar="NAME", action="append", default=[], help="make this parameter an FMI input; may repeat"
    )


def _stage_files(names: list[str], folder: Path, resources: Path) -> dict[str, str]:
    """Copies the files under numbers, so that no path of the configuration's reaches the archive."""
    paths = {}
    for number, name in enumerate(sorted(set(names))):
        paths[name] = f"{number}.npy" if name.lower().endswith(".npy") else f"{number}.txt"
        shutil.copyfile(folder / name, resources / paths[name])
    return paths


def _stage_config(source: Path, resources: Path) -> dict[str, Any]:
    config = Config.read(source, {})
    with Handle({"device": "cpu", "base_dir": config.base_dir}) as batch, config.staged() as text:
        paths = _stage_files(batch.plan(text)["files"], config.base_dir, resources)
    return dict(with_paths(json.loads(text), lambda path: paths.get(path, path)))


def _stage_model(source: Path, stage: Path, identifier: str, device: str, inputs: Collection[str]) -> None:
    """The start values come from the staged copy, which also proves it whole."""
    resources = stage / "resources"
    resources.mkdir()
    config = _stage_config(source, resources)
    text = json.dumps(config, ensure_ascii=False, separators=(",", ":")).encode()
    (resources / "config.json").write_bytes(text)
    with Handle({"device": "cpu", "base_dir": resources}) as batch:
        batch.call("nb_configure", text)
        description = batch.describe()
        for warning in description["warnings"]:
            warnings.warn(warning, NeurobatchWarning, stacklevel=1)
        xml = model_description(batch, identifier, config.get("description"), inputs)
    (stage / "modelDescription.xml").write_bytes(xml)
    manifest = {"options": {"device": device}, "arrays": exposed_arrays(description)}
    (resources / "unit.json").write_text(json.dumps(manifest, indent=1))


def _stage_binaries(stage: Path, identifier: str) -> None:
    binaries = stage / "binaries" / f"{platform.machine()}-linux"
    binaries.mkdir(parents=True)
    shutil.copyfile(beside_plugin("libneurobatch_fmi.so"), binaries / f"{identifier}.so")
    shutil.copyfile(library_path(), binaries / "libneurobatch.so.1")
    (stage / "documentation").mkdir()
    (stage / "documentation/externalDependencies.txt").write_text(DEPENDENCIES)
    # A wheel brings its own Jansson, which its libraries look for beside themselves.
    jansson = next(library_path().parent.glob("libjansson*.so*"), None)
    if jansson and jansson.parent == PACKAGE / "lib":
        shutil.copyfile(jansson, binaries / jansson.name)
        (stage / "documentation/licenses").mkdir()
        shutil.copyfile(PACKAGE / "jansson-license.txt", stage / "documentation/licenses/license.txt")


def _zip(stage: Path, target: Path) -> None:
    """Without dates, so that the same input gives the same bytes."""
    with zipfile.ZipFile(target, "w") as archive:
        for path in sorted(filter(Path.is_file, stage.rglob("*"))):
            entry = zipfile.ZipInfo(path.relative_to(stage).as_posix())
            entry.compress_type, entry.file_size = zipfile.ZIP_DEFLATED, path.stat().st_size
            entry.external_attr = 0o100644 << 16
            with path.open("rb") as file, archive.open(entry, "w") as packed:
                shutil.copyfileobj(file, packed)


def _identifier(output: Path) -> str:
    """The model's and the binary's name, which must be one that C allows."""
    name = re.sub("[^A-Za-z0-9]", "_", output.stem)
    return name if name[0].isalpha() else f"fmu_{name}"


def _check_arguments(output: Path, device: str) -> None:
    if output.suffix != ".fmu":
        raise InvalidError(f"the output is '{output}'; give a name that ends in .fmu")
    if not output.parent.is_dir():
        raise FileError(f"there is no folder '{output.parent}' for the output; make it first")
    rule = schema("options")["properties"]["device"]
    if not re.fullmatch(rule["pattern"], device):
        raise InvalidError(f"--device is '{device}'; {rule['errorMessage']}")


def pack(source: Path, output: Path, device: str = "auto", inputs: Collection[str] = ()) -> None:
    """An older FMU of that name is replaced only by a whole new one."""
    _check_arguments(output, device)
    if not source.is_file():
        raise FileError(f"there is no configuration file '{source}'")
    try:
        with tempfile.TemporaryDirectory(prefix=".neurobatch-", dir=output.parent) as draft:
            stage, archive = Path(draft, "stage"), Path(draft, "draft.fmu")
            _stage_binaries(stage, _identifier(output))
            _stage_model(source, stage, _identifier(output), device, inputs)
            _zip(stage, archive)
            archive.replace(output)
    except Error:
        raise
    except OSError as cause:
        raise FileError(f"cannot pack '{source}' as '{output}': {cause}") from None


def main(arguments: argparse.Namespace) -> int:
    with warnings.catch_warnings(record=True) as doubts:
        warnings.simplefilter("always", NeurobatchWarning)
        pack(arguments.config, arguments.output, arguments.device, arguments.input)
    for doubt in doubts:
        print(f"neurobatch: warning: {doubt.message}", file=sys.stderr)
    return 0
