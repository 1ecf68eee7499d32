"""Line and bar plots, rendered as SVG.

Colours are attributes and not styles, so a plot passes the content security policy and looks the same when downloaded.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from chartreview.lib.intervals import IntervalEstimate

COLOURS = ("#3b74e0", "#e08a1e", "#1f9e7a", "#cc5fa0", "#8a6fdc", "#d9534a", "#3aa6c9", "#8c9a2b", "#8a8f99", "#b07a4a")
DASH_PATTERNS = ("none", "6 3", "2 3", "9 3 2 3")
UNIT_TICKS = (0, 0.2, 0.4, 0.6, 0.8, 1)
LEGEND_ROW_HEIGHT = 17


@dataclass(frozen=True)
class PlotSeries:
    """One line of (x, y) points. It appears in the legend if it has a name."""

    points: Sequence[tuple[float, float]]
    name: str = ""
    show_markers: bool = False


@dataclass(frozen=True)
class LinePlot:
    """Lines on a vertical axis from 0 to 1. The horizontal axis spans `x_ticks`."""

    title: str
    x_title: str
    y_title: str
    series: Sequence[PlotSeries]
    show_diagonal: bool = False
    x_ticks: Sequence[float] = UNIT_TICKS

    # In SVG user units, matching lines.svg.
    AXES_LEFT = 46
    AXES_TOP = 30
    AXES_WIDTH = 250
    AXES_HEIGHT = 200
    HEIGHT_WITHOUT_LEGEND = 274
    LEGEND_TOP = 284

    def render_svg(self) -> SafeString:
        styled_series = zip(self.series, cycle(COLOURS), cycle(DASH_PATTERNS))
        lines = [
            {
                "series": series,
                "colour": colour,
                "dash_pattern": dash_pattern,
                "points": [(self._scale_x(x), self._scale_y(y)) for x, y in series.points],
                "legend_y": self.LEGEND_TOP + LEGEND_ROW_HEIGHT * index,
            }
            for index, (series, colour, dash_pattern) in enumerate(styled_series)
        ]
        legend_row_count = sum(1 for series in self.series if series.name)
        context = {
            "plot": self,
            "lines": lines,
            "height": self.HEIGHT_WITHOUT_LEGEND + LEGEND_ROW_HEIGHT * legend_row_count,
            "x_ticks": [(self._scale_x(tick), f"{tick:g}") for tick in self.x_ticks],
            "y_ticks": [(self._scale_y(tick), f"{tick:g}") for tick in UNIT_TICKS],
        }
        return render_to_string("chartreview/lib/plots/lines.svg", context)

    def _scale_x(self, x: float) -> float:
        x_range = self.x_ticks[-1] - self.x_ticks[0]
        return round(self.AXES_LEFT + self.AXES_WIDTH * (x - self.x_ticks[0]) / x_range, 1)

    def _scale_y(self, y: float) -> float:
        return round(self.AXES_TOP + self.AXES_HEIGHT * (1 - y), 1)


@dataclass(frozen=True)
class BarPlot:
    """Groups of horizontal bars from 0 to 1, each with its interval.

    Each of `groups` is a name and one estimate for each of `series_names`. Bars carry the number of their legend entry,
    so that colour is not the only cue.
    """

    title: str
    series_names: Sequence[str]
    groups: Sequence[tuple[str, Sequence[IntervalEstimate]]]

    # In SVG user units, matching bars.svg.
    LEGEND_TOP = 34
    LEGEND_MARGIN = 6
    AXES_WIDTH = 470
    BAR_PITCH = 11
    GROUP_GAP = 12

    def render_svg(self) -> SafeString:
        legend = [
            (name, colour, self.LEGEND_TOP + LEGEND_ROW_HEIGHT * index)
            for index, (name, colour) in enumerate(zip(self.series_names, cycle(COLOURS)))
        ]
        axes_top = self.LEGEND_TOP + LEGEND_ROW_HEIGHT * len(legend) + self.LEGEND_MARGIN
        groups = []
        y = axes_top
        for name, estimates in self.groups:
            group_height = self.BAR_PITCH * len(estimates)
            groups.append((name, y + group_height // 2, self._lay_out_bars(estimates, top=y)))
            y += group_height + self.GROUP_GAP
        context = {
            "plot": self,
            "legend": legend,
            "groups": groups,
            "ticks": [(round(self.AXES_WIDTH * tick), f"{tick:g}") for tick in UNIT_TICKS],
            "top": axes_top,
            "bottom": y,
        }
        return render_to_string("chartreview/lib/plots/bars.svg", context)

    def _lay_out_bars(self, estimates: Sequence[IntervalEstimate], *, top: int) -> list[dict[str, object]]:
        return [
            {
                "number": index + 1,
                "colour": colour,
                "y": top + self.BAR_PITCH * index,
                "value": self._scale_x(estimate["value"]),
                "low": self._scale_x(estimate["low"]),
                "high": self._scale_x(estimate["high"]),
            }
            for index, (estimate, colour) in enumerate(zip(estimates, cycle(COLOURS)))
            if estimate["value"] is not None
        ]

    def _scale_x(self, x: float | None) -> float:
        return round(self.AXES_WIDTH * (x or 0), 1)
