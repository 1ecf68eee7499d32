"""The conclusion, plot and table of a stored learning curve."""

from math import ceil, floor, log10
from typing import TypedDict

from chartreview.lib.intervals import IntervalEstimate
from chartreview.lib.plots import LinePlot, PlotSeries
from chartreview.lib.web.downloads import TableRows
from phenotyping.active_learning.models import LearningCurve
from phenotyping.statistics.metrics import unpack_estimate

MIN_USEFUL_GAIN = 0.03
TICK_INTERVAL_COUNT = 4


class LearningCurvePoint(TypedDict):
    """The stored form of a point. The keys are also API fields."""

    labels: int
    cases: int
    """The number of positive labels."""
    average_precision: IntervalEstimate


def describe_learning_curve(curve: LearningCurve) -> str:
    """Return a sentence that says whether more labels would help, judging by the interval of `curve.gain`."""
    if curve.gain and curve.gain["high"] < MIN_USEFUL_GAIN:
        return "More labels are unlikely to help much."
    if curve.gain and curve.gain["low"] > 0:
        return "More labels still help."
    return "There are too few cases to tell whether more labels would help."


def plot_learning_curve(curve: LearningCurve) -> LinePlot:
    points = [(point["labels"], point["average_precision"]["value"]) for point in curve.points]
    series = PlotSeries(points, show_markers=True)
    x_ticks = _choose_ticks(curve.points[-1]["labels"])
    return LinePlot("Learning curve", "Training labels", "Average precision", [series], x_ticks=x_ticks)


def build_learning_curve_table(curve: LearningCurve) -> TableRows:
    rows = ([point["labels"], point["cases"], *unpack_estimate(point["average_precision"])] for point in curve.points)
    return [["labels", "cases", "average_precision", "low", "high"], *rows]


def _choose_ticks(max_value: int) -> range:
    """Return ticks from 0 to at least `max_value`, with a step that has one significant digit."""
    exact_step = max_value / TICK_INTERVAL_COUNT
    magnitude = 10 ** floor(log10(max(1, exact_step)))
    step = magnitude * ceil(exact_step / magnitude)
    return range(0, max_value + step, step)
