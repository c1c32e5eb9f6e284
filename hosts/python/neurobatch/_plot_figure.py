"""The figure that nb.plot returns. Importing this needs matplotlib."""

import matplotlib
import matplotlib.pyplot as pyplot
from matplotlib.figure import Figure


class ResultFigure(Figure):
    def _repr_html_(self) -> str | None:
        """A notebook asks for this when it shows a cell's value, and would show an open figure once more."""
        if "inline" in matplotlib.get_backend():
            pyplot.close(self)
        return super()._repr_html_()  # type: ignore[misc, no-any-return, unused-ignore]
