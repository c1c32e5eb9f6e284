"""neurobatch plot."""

import argparse
import os
import re

from ._errors import FileError, InvalidError
from ._plot import plot


def _words(text: str) -> list[str]:
    """Parted by the commas that are not in brackets."""
    return re.split(r",(?![^[]*\])", text)


def _numbers(text: str) -> list[int]:
    try:
        return [int(word) for word in _words(text)]
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected whole numbers such as 0,5,12, not '{text}'") from None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("stores", nargs="+", metavar="OUT.zarr", help="a result, its shards, or their folder")
    parser.add_argument("-o", "--output", required=True, metavar="FIG.png", help="the picture; .pdf and .svg work too")
    parser.add_argument("--show", type=_words, default=[], metavar="NAME,...", help="the outputs to draw (all)")
    parser.add_argument("--over", type=_words, metavar="AXIS[,AXIS]", help="the axes or targets of a measure")
    parser.add_argument("--simulations", type=_numbers, metavar="N,...", help="for traces and rasters (a few)")
    parser.add_argument("--neurons", type=_numbers, metavar="N,...", help="keep only these")
    parser.add_argument("--scale", choices=["linear", "log"], help="of the measures (log where they span decades)")
    parser.add_argument("--dpi", type=float, default=120, help="pixels an inch (120)")


def main(arguments: argparse.Namespace) -> int:
    os.environ["MPLBACKEND"] = "agg"  # no window is wanted, and there may be no display
    choices = {key: getattr(arguments, key) for key in ("simulations", "neurons", "over", "scale")}
    stores = arguments.stores
    figure = plot(stores if len(stores) > 1 else stores[0], *arguments.show, **choices)
    try:
        figure.savefig(arguments.output, dpi=arguments.dpi)
    except OSError as cause:
        raise FileError(f"cannot write {arguments.output}: {cause.strerror}") from None
    except ValueError as cause:
        raise InvalidError(f"cannot write {arguments.output}: {cause}") from None
    return 0
