"""Hatchling, and then auditwheel, which copies the libraries that ours link to into the wheel and tags it manylinux."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import hatchling.build
from hatchling.build import build_editable, build_sdist, get_requires_for_build_editable, get_requires_for_build_sdist

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
]

Settings = dict[str, Any] | None


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    return [*hatchling.build.get_requires_for_build_wheel(config_settings), "auditwheel>=6.4", "patchelf"]


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    with tempfile.TemporaryDirectory(prefix="neurobatch-wheel-") as folder:
        wheel = Path(folder, hatchling.build.build_wheel(folder, config_settings, metadata_directory))
        # Beside ours, in neurobatch/lib, so that they are found in an FMU's flat folder too.
        repair = [sys.executable, "-m", "auditwheel", "repair", "--lib-sdir=/lib", "-w", f"{folder}/repaired"]
        if subprocess.run([*repair, str(wheel)]).returncode == 0:
            (wheel,) = Path(folder, "repaired").iterdir()
        else:  # an install must not fail on a system that is newer than auditwheel
            print("neurobatch: auditwheel failed, so this wheel suits only machines like this one", file=sys.stderr)
        shutil.move(wheel, Path(wheel_directory, wheel.name))
        return wheel.name
