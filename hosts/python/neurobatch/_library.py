"""Where the libraries and the command line are."""

import importlib.util
import os
import sysconfig
from pathlib import Path

from ._errors import FileError

PACKAGE = Path(__file__).resolve().parent
PLUGIN = "libneurobatch.so"


def _folders() -> list[Path]:
    """A wheel's, then a checkout's and a bundle's, then those of `make install`."""
    folders = [PACKAGE / "lib"]
    if PACKAGE.parent.parts[-2:] == ("hosts", "python"):
        folders += [PACKAGE.parents[2] / "build/.libs", PACKAGE.parents[2] / ".libs"]
    folders += [Path(folder) for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":") if folder]
    libdirs = dict.fromkeys(["lib", f"lib/{sysconfig.get_config_var('MULTIARCH') or ''}".rstrip("/"), "lib64"])
    return [*folders, *(Path(prefix, libdir) for prefix in ("/usr/local", "/usr") for libdir in libdirs)]


def library_path() -> Path:
    """The path of libneurobatch.so, for other hosts to load. $NEUROBATCH_LIBRARY overrides the search."""
    if chosen := os.environ.get("NEUROBATCH_LIBRARY"):
        if not os.path.isfile(chosen):
            raise FileError(f"NEUROBATCH_LIBRARY names {chosen}, which is no file; mend or unset it")
        return Path(chosen).absolute()
    for folder in _folders():
        if (folder / PLUGIN).is_file():
            return folder / PLUGIN
    raise FileError(
        f"found no {PLUGIN} in {', '.join(map(str, _folders()))}; install the package with pip, "
        "run ./bootstrap build in a checkout, or set NEUROBATCH_LIBRARY to the library's path"
    )


def beside_plugin(name: str) -> Path:
    """Another library of the same build, such as libneurobatch_fmi.so."""
    path = library_path().with_name(name)
    if not path.is_file():
        raise FileError(f"found no {name} beside {library_path()}; build or install neurobatch anew")
    return path


def command_path() -> Path:
    """The command line of the same build: bin/ is beside lib/, and a build folder is above .libs/."""
    root = library_path().parent.parent
    paths = [root / "bin/neurobatch", root / "neurobatch"]
    if root.name in ("lib", "lib64"):  # as in lib/x86_64-linux-gnu
        root = root.parent
        paths.append(root / "bin/neurobatch")
    for path in paths:
        if path.is_file():
            return path
    raise FileError(f"found no command 'neurobatch' in {root} or its bin/; build or install neurobatch anew")


def point_at_nvidia_wheels() -> None:
    """The plugin looks beside this package by itself, but Python's path may have them elsewhere."""
    spec = importlib.util.find_spec("nvidia")
    folders = list(spec.submodule_search_locations or []) if spec else []
    beside = (library_path().parent / "../../nvidia").resolve()
    if any(Path(folder).resolve() != beside for folder in folders):
        os.environ.setdefault("NEUROBATCH_CUDA_PATH", ":".join(folders))
