"""Hatchling's hook. It has Autotools build the C code, in a copy of the sources, and packs what `make` installs.

$NEUROBATCH_CUDA is a toolkit's folder, or "no" for a wheel without the GPU. $CC and $CFLAGS go to configure.
"""

import importlib.util
import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.builders.sdist import SdistBuilder

# Without a toolkit these bring cuda.h and nvrtc.h, so that any wheel can use a GPU.
HEADER_WHEELS = ["nvidia-cuda-runtime>=13,<14", "nvidia-cuda-nvrtc>=13,<14"]

# What pkg-config must know, and the Debian packages that have it.
LIBRARIES = {"jansson >= 2.14": "libjansson-dev", "blosc >= 1.16": "libblosc-dev", "libisal": "libisal-dev"}

# Programs, and the Debian packages that have them.
AUTOTOOLS = {"autoreconf": "autoconf", "automake": "automake", "libtoolize": "libtool", "pkg-config": "pkg-config"}
BUILD_TOOLS = {(os.environ.get("CC") or "cc").split()[0]: "gcc", "make": "make", "pkg-config": "pkg-config"}


def has_library(name: str) -> bool:
    return bool(shutil.which("pkg-config")) and subprocess.run(["pkg-config", name]).returncode == 0


def require(programs: dict[str, str], libraries: dict[str, str]) -> None:
    missing = {program: package for program, package in programs.items() if not shutil.which(program)}
    missing |= {library: package for library, package in libraries.items() if not has_library(library)}
    if missing:
        raise SystemExit(
            f"neurobatch is built from C, and this machine lacks: {', '.join(missing)}.\n"
            f"On Debian or Ubuntu: sudo apt-get install {' '.join(missing.values())}"
        )


def call(folder: Path, *command: str, **variables: str) -> None:
    if subprocess.run(command, cwd=folder, env=os.environ | variables).returncode:
        raise SystemExit(f"neurobatch: '{' '.join(command)}' failed; its messages are above")


def has_cuda_headers(root: Path) -> bool:
    if not ((root / "include/cuda.h").is_file() and (root / "include/nvrtc.h").is_file()):
        return False
    version = re.search(rb"#define CUDA_VERSION\s+(\d+)", (root / "include/cuda.h").read_bytes())
    return version is not None and int(version[1]) >= 12000


def find_cuda() -> str | None:
    """What --with-cuda gets: the user's choice, a toolkit, or NVIDIA's wheels."""
    roots = [Path(root) for root in (os.environ.get("CUDA_HOME", "/usr/local/cuda"), "/usr")]
    if wheels := importlib.util.find_spec("nvidia"):
        roots += [Path(folder, "cu13") for folder in wheels.submodule_search_locations or []]
    return os.environ.get("NEUROBATCH_CUDA") or next((str(root) for root in roots if has_cuda_headers(root)), None)


def files_in(folder: Path) -> set[str]:
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def copy_files(names: Iterable[str], source: Path, target: Path) -> None:
    """All get one time, so that make never sets out to regenerate configure."""
    now = target.stat().st_mtime
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source / name, target / name)
        os.utime(target / name, (now, now))


def build(tree: Path, staging: Path) -> dict[str, str]:
    """Returns the files, and their places in the wheel. A wheel has no links, so libraries get their plain names."""
    call(tree, "sh", "configure", "--disable-dependency-tracking", "--prefix=/usr/local", "--libdir=/usr/local/lib",
         f"--with-cuda={find_cuda() or 'auto'}", CFLAGS=os.environ.get("CFLAGS", "-O2"))  # fmt: skip
    call(tree, "make", f"-j{len(os.sched_getaffinity(0))}", "-s", "install-exec", f"DESTDIR={staging}")
    prefix = staging / "usr/local"
    files = {path.resolve(): path.relative_to(prefix) for path in [*prefix.glob("bin/*"), *prefix.glob("lib/*.so")]}
    files[tree / "include/neurobatch.h"] = Path("include/neurobatch.h")
    return {str(path): f"neurobatch/{place}" for path, place in files.items()}


class Hook(BuildHookInterface):  # type: ignore[type-arg]
    def dependencies(self) -> list[str]:
        return HEADER_WHEELS if self.target_name == "wheel" and not find_cuda() else []

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory(prefix="neurobatch-build-")
        if version == "editable":  # it uses the checkout's build/
            return
        root, tree, is_wheel = Path(self.root), Path(self.scratch.name, "source"), self.target_name == "wheel"
        is_sdist = (root / "PKG-INFO").is_file() and (root / "configure").is_file()
        require(({} if is_sdist else AUTOTOOLS) | (BUILD_TOOLS if is_wheel else {}), LIBRARIES if is_wheel else {})
        sources = {file.relative_path for file in SdistBuilder(self.root).recurse_selected_project_files()}
        tree.mkdir()
        copy_files(files_in(root) if is_sdist else sources, root, tree)
        if not is_sdist:
            call(tree, "autoreconf", "--install")
            shutil.rmtree(tree / "autom4te.cache")
        if is_wheel:
            build_data["force_include"] |= build(tree, Path(self.scratch.name, "staging"))
            build_data["tag"] = "py3-none-" + re.sub("[-.]", "_", sysconfig.get_platform())
            build_data["pure_python"] = False
        else:
            build_data["force_include"] |= {str(tree / name): name for name in files_in(tree) - sources - {"PKG-INFO"}}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
