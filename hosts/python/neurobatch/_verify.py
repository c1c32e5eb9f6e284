"""Whether the tick is short enough, and float32 precise enough. The command line works it out."""

import json
from typing import Unpack

import pandas as pd

from ._command import run_command
from ._config import Source
from ._handle import Options, warn
from ._progress import Progress
from ._request import Listener, Request
from ._settings import Settings
from ._source import read_config


def verify(
    config: Source,
    *,
    set: Settings | None = None,
    duration: float | None = None,
    progress: bool | None = None,
    **options: Unpack[Options],
) -> pd.DataFrame:
    """A row for each measure, with its relative change under half the tick (`half_dt`) and under `float64`.

    It runs up to 16 simulations from across the batch; `attrs` has their numbers. It warns of a change above 2%, and
    of a state that stalls. Under noise it compares means over several runs, and the column `noise` has the least
    change that can be told from chance.
    """
    request = Request.read(read_config(config, set, options), duration, options)
    with Progress(progress) as bar, request.config.as_file() as path:
        report = json.loads(run_command("verify", ["--json", str(path)], options, Listener(bar.update, warn)))
    changes = pd.DataFrame.from_dict(report.pop("measures"), "index", float).rename_axis("measure")
    changes.attrs = report
    return changes
