"""Formatting of numbers, times and intervals. The filters here are available in every template."""

from collections.abc import Callable, Sequence
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal, localcontext

from django import template
from django.utils import dateformat

from chartreview.lib.intervals import IntervalEstimate

MISSING_VALUE = "–"

register = template.Library()


def format_half_up(value: float, format_spec: str) -> str:
    """Format `value` with ties rounded away from zero, as Django's `floatformat` does.

    A float format rounds the binary value instead, which gives 98% but 0.97 for 39/40. Keeping 12 significant digits
    also removes the error that weighted sums accumulate.
    """
    with localcontext(rounding=ROUND_HALF_UP):
        return format(Decimal(f"{value:.12g}"), format_spec)


@register.filter
def format_count(count: int, noun: str) -> str:
    """Return `count` and `noun` in the right number, as in "1 note" and "1,200 notes"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


@register.filter
def format_percent(fraction: float | None) -> str:
    """Return a whole percentage that is never rounded to 0% or 100%."""
    if fraction is None:
        return MISSING_VALUE
    if 0 < fraction < 0.005:
        return "<1%"
    if 0.995 <= fraction < 1:
        return ">99%"
    return format_half_up(fraction, ".0%")


@register.filter
def format_precise_percent(fraction: float | None) -> str:
    """Return a percentage with one decimal, or two below 1%, as a prevalence needs."""
    if fraction is None:
        return MISSING_VALUE
    if 0 < fraction < 0.00005:
        return "<0.01%"
    if 0.9995 <= fraction < 1:
        return ">99.9%"
    return format_half_up(fraction, ".2%" if 0 < fraction < 0.01 else ".1%")


@register.filter
def format_p_value(p_value: float) -> str:
    return "<0.001" if p_value < 0.001 else format_half_up(p_value, ".3f")


@register.filter
def format_interval(estimate: IntervalEstimate) -> str:
    """Return `estimate` with two decimals, as in "0.81 (0.74 to 0.87)"."""
    if estimate["value"] is None:
        return "undefined"
    if estimate["low"] is None:
        return _format_two_decimals(estimate["value"])
    return _format_estimate(estimate, _format_two_decimals)


@register.filter
def format_percent_interval(estimate: IntervalEstimate) -> str:
    return _format_estimate(estimate, format_percent)


@register.filter
def format_precise_percent_interval(estimate: IntervalEstimate) -> str:
    return _format_estimate(estimate, format_precise_percent)


@register.filter
def format_count_interval(estimate: IntervalEstimate) -> str:
    return _format_estimate(estimate, _format_whole_number)


@register.filter(expects_localtime=True)
def format_timestamp(timestamp: datetime) -> str:
    """Return `timestamp` with its time zone. A template converts it to the server's zone first."""
    return dateformat.format(timestamp, "j M Y, H:i T")


@register.filter
def format_source_datetime(value: datetime) -> str:
    """Return a time from an imported file, with no time zone conversion. Midnight means that only the date is known."""
    return dateformat.format(value, "j M Y, H:i").removesuffix(", 00:00")


@register.filter
def format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


@register.filter
def format_polyline_points(values: Sequence[float]) -> str:
    """Return the SVG `points` attribute that plots `values` in a view box of 100 by 30, with zero at the bottom."""
    maximum = max(values, default=0) or 1
    last_index = max(1, len(values) - 1)
    points = (f"{100 * index / last_index:.1f},{29 - 28 * value / maximum:.1f}" for index, value in enumerate(values))
    return " ".join(points)


def _format_estimate(estimate: IntervalEstimate, format_number: Callable[[float | None], str]) -> str:
    if estimate["value"] is None:
        return MISSING_VALUE
    return f"{format_number(estimate['value'])} ({format_number(estimate['low'])} to {format_number(estimate['high'])})"


def _format_two_decimals(value: float | None) -> str:
    return MISSING_VALUE if value is None else format_half_up(value, "z.2f")


def _format_whole_number(value: float | None) -> str:
    return MISSING_VALUE if value is None else format_half_up(value, ",.0f")
