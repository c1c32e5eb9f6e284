"""pip installs the sdist, a wheel and a git+file:// URL, each into a new virtual environment outside the checkout.

To save time, the C code is built without optimisation, through ccache if there is one, and the environments get
links to this one's NumPy, xarray, zarr, cma and Brian2. They see only what pyproject.toml declares.
"""

import importlib.metadata
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from paths import BUILD, CACHE, SOURCE
from python_host import DECAY

if not (SOURCE / "configure.ac").exists():
    pytest.skip("a bundle has no sources to build", allow_module_level=True)
sdist_builder = pytest.importorskip("hatchling.builders.sdist")

PROJECT = tomllib.loads((SOURCE / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
USERS = {name: value for name, value in os.environ.items() if not name.startswith(("NEUROBATCH", "PYTHON", "MAKE"))}
USERS["XDG_CACHE_HOME"] = str(CACHE)
BUILDERS = USERS | {"CFLAGS": "-O0", "CONFIG_SHELL": "/bin/sh", "CCACHE_DIR": str(CACHE / "ccache")}
BUILDERS["CC"] = "ccache cc" if shutil.which("ccache") else "cc"
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]


def call(*command, env=USERS, cwd="/"):
    done = subprocess.run(command, env=env, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def dependencies(requirements):
    for requirement in map(Requirement, requirements or []):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            distribution = importlib.metadata.distribution(requirement.name)
            yield distribution
            yield from dependencies(distribution.requires)


def site_packages(environment):
    return Path(sysconfig.get_path("purelib", "venv", {"base": environment}))


def install(source, environment, cache):
    venv.create(environment, symlinks=True)
    for distribution in dependencies(PROJECT["dependencies"] + EXTRAS["fit"] + EXTRAS["brian2"]):
        for name in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            if not (site_packages(environment) / name).exists():
                (site_packages(environment) / name).symlink_to(distribution.locate_file(name))
    call(*PIP, "--python", environment / "bin/python", "install", "--cache-dir", cache, source, env=BUILDERS)
    return environment


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("installs")


@pytest.fixture(scope="module")
def repository(folder):
    """The sources as they are now, committed or not."""
    for file in sdist_builder.SdistBuilder(str(SOURCE)).recurse_selected_project_files():
        (folder / "repository" / file.relative_path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file.path, folder / "repository" / file.relative_path)
    shutil.copy(SOURCE / "pyproject.toml", folder / "repository")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        call(*git, *words, cwd=folder / "repository")
    return folder / "repository"


@pytest.fixture(scope="module")
def from_sdist(folder, repository):
    call(sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", folder, cwd=repository)
    (sdist,) = folder.glob("neurobatch-*.tar.gz")
    return install(sdist, folder / "from sdist", folder / "pip")


@pytest.fixture(scope="module")
def from_wheel(folder, from_sdist):
    """pip has kept the wheel that it built from the sdist."""
    (wheel,) = (folder / "pip").rglob("neurobatch-*.whl")
    assert "-py3-none-manylinux" in wheel.name
    return install(wheel, folder / "from wheel", folder / "pip")


@pytest.fixture(scope="module")
def from_git(folder, repository):
    return install(f"git+{repository.as_uri()}", folder / "from git", folder / "pip")


@pytest.mark.parametrize("source", ["from_sdist", "from_wheel", "from_git"])
def test_an_install_runs_the_readmes_example_and_the_command_line(source, request, tmp_path):
    environment = request.getfixturevalue(source)
    sweep, fit, imported = re.findall(r"```python\n(.*?)```", (SOURCE / "README.md").read_text(), re.DOTALL)
    example = sweep + fit + "import warnings; warnings.simplefilter('ignore')  # Brian2's own\n" + imported
    (tmp_path / "decay.json").write_text(json.dumps(DECAY))
    call(environment / "bin/neurobatch", "run", "decay.json", "-o", "out.zarr", cwd=tmp_path)
    epilogue = """
print(nb.open("out.zarr")["x"].shape)
print(open("/proc/self/maps").read())"""
    lines = call(environment / "bin/python", "-W", "error", "-c", example + epilogue, cwd=tmp_path).splitlines()

    # At 10 uA/cm2 the squid axon fires at 68 Hz, first after 2 ms.
    assert lines[0] == "14.0 spikes" and "(20, 4, 3)" in lines
    assert lines[1] == "{'cell.g_na': 120, 'cell.g_k': 36}"
    assert lines[2] == "[71.  7.]"  # an interval is tau log 2, rounded up to a tick
    loaded = {Path(line[line.index("/") :]) for line in lines if re.search("libneurobatch|libjansson", line)}
    package = site_packages(environment) / "neurobatch"
    assert len(loaded) == 2 and {path.parent for path in loaded} == {package / "lib"}
    linked = re.findall(r"(lib[a-z0-9+_]+)\S* => (.*) \(", call("ldd", package / "bin/neurobatch"))
    foreign = {name for name, path in linked if Path(path).resolve().parent != package / "lib"}
    assert foreign <= {
        "libc",
        "libdl",
        "libgcc_s",
        "libm",
        "libpthread",
        "libstdc++",
        "libz",
    }  # which manylinux promises
    assert (package / "py.typed").exists()


def test_a_wheel_packs_an_fmu(from_wheel, tmp_path):
    (tmp_path / "decay.json").write_text(json.dumps(DECAY))
    call(from_wheel / "bin/python", "-m", "neurobatch", "fmu", "decay.json", "-o", "decay.fmu", cwd=tmp_path)
    script = "import fmpy; fmpy.simulate_fmu('decay.fmu'); print(open('/proc/self/maps').read())"
    mapped = call(sys.executable, "-c", script, cwd=tmp_path)
    assert re.search("/binaries/.*/libneurobatch.so", mapped) and re.search("/binaries/.*/libjansson", mapped)


def test_the_plugin_finds_nvidias_wheels_beside_its_own(from_wheel):
    """With the stand-in for the driver, and the toolkit's NVRTC laid out as its wheel is."""
    toolkit, standin = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")), BUILD / "tests/standin/.libs"
    libraries = [path for path in toolkit.glob("lib64/libnvrtc*.so.1*") if ".alt." not in path.name]
    if not libraries or not (standin / "libcuda.so.1").exists():
        pytest.skip("this needs the CUDA toolkit and the stand-in driver")
    is_13 = any(path.name == "libnvrtc.so.13" for path in libraries)
    wheel = site_packages(from_wheel) / ("nvidia/cu13/lib" if is_13 else "nvidia/cuda_nvrtc/lib")
    wheel.mkdir(parents=True)
    for path in libraries:
        shutil.copy(path, wheel)
    script = f"import neurobatch as nb; batch = nb.Batch({DECAY}, device='cuda'); print(open('/proc/self/maps').read())"
    # The loader's cache may know the toolkit, and would come first.
    loader = re.search(r"/\S*/ld-linux\S*", Path("/proc/self/maps").read_text())[0]
    python = [loader, "--inhibit-cache", from_wheel / "bin/python"]
    maps = call(*python, "-c", script, env=USERS | {"LD_LIBRARY_PATH": str(standin)})
    assert {Path(line[line.index("/") :]).parent for line in maps.splitlines() if "libnvrtc" in line} == {wheel}


def test_the_command_is_found_from_a_multiarch_libdir(tmp_path):
    libdir = tmp_path / "lib/x86_64-linux-gnu"
    libdir.mkdir(parents=True)
    (tmp_path / "bin").mkdir()
    shutil.copy(BUILD / ".libs/libneurobatch.so", libdir)
    shutil.copy(BUILD / "neurobatch", tmp_path / "bin")
    variables = {"PYTHONPATH": str(SOURCE / "hosts/python"), "NEUROBATCH_LIBRARY": str(libdir / "libneurobatch.so")}
    assert call(sys.executable, "-B", "-m", "neurobatch", "--version", env=USERS | variables).startswith("neurobatch ")


def test_a_build_names_the_tools_that_it_lacks(repository, tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    done = subprocess.run(command, env=USERS | {"PATH": ""}, cwd=repository, capture_output=True, text=True)
    assert done.returncode and "Traceback" not in done.stderr
    assert "apt-get install autoconf automake libtool pkg-config gcc make libjansson-dev libblosc-dev" in done.stderr


@pytest.mark.parametrize("toolkit", [True, False])
def test_a_build_without_a_toolkit_asks_for_nvidias_headers(repository, tmp_path, toolkit):
    if Path("/usr/include/nvrtc.h").exists():
        pytest.skip("the system has the headers")
    (tmp_path / "include").mkdir()
    (tmp_path / "include/nvrtc.h").touch()
    (tmp_path / "include/cuda.h").write_text(f"#define CUDA_VERSION {12040 if toolkit else 11080}\n")
    script = "import build_backend as backend; print(backend.get_requires_for_build_wheel())"
    variables = {"CUDA_HOME": str(tmp_path), "PYTHONPATH": "hosts/python"}
    wanted = call(sys.executable, "-B", "-c", script, env=USERS | variables, cwd=repository)
    assert ("nvidia-cuda-nvrtc" in wanted) != toolkit
