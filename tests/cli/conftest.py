import subprocess

import pytest
from cli_support import ENVIRONMENT, FIXTURES, FULL_DISK


@pytest.fixture(scope="session")
def faulty(tmp_path_factory):
    """Gives the environment in which a fault strikes at a given call."""
    library = tmp_path_factory.mktemp("faults") / "faults.so"
    subprocess.run(
        ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", FIXTURES / "faults.c", "-o", library, "-ldl"], check=True
    )
    return lambda at=2**60, fault=FULL_DISK: (
        ENVIRONMENT | {"LD_PRELOAD": str(library), "FAULT_AT": str(at), "FAULT_SIGNAL": str(int(fault))}
    )
