"""Where the Python tests find things; run-tests sets the variables."""

import os
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("NEUROBATCH_BUILD") or SOURCE / "build")
LIBRARY = Path(os.environ.get("NEUROBATCH_LIBRARY") or BUILD / ".libs/libneurobatch.so")
CACHE = BUILD / "test-cache"
TEAMS = BUILD / "tests/teams/.libs/libteams.so"
