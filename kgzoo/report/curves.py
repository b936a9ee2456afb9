"""Learning curves, laid out for SVG."""

import math
from dataclasses import dataclass

from kgzoo.training.trainer import History

# The plot's area within the page's 360 × 200 chart.
_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 348, 12, 168
_TICKS = 4

Tick = tuple[float, str]


@dataclass(frozen=True)
class Curve:
    title: str
    points: list[tuple[float, float, str]]
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    kept: float
    """Where the epoch of the kept weights lies."""


def learning_curves(history: History, reranked: bool) -> list[Curve]:
    names = dict.fromkeys(name for epoch in history.epochs for name in epoch)
    return [_curve(history, name, reranked) for name in names if name not in ("epoch", "seconds")]


def _curve(history: History, name: str, reranked: bool) -> Curve:
    values = {
        int(each["epoch"]): each[name]
        for each in history.epochs
        if math.isfinite(each.get(name, math.nan))
    }
    last = len(history.epochs)
    levels = _round_levels(min(values.values(), default=0), max(values.values(), default=1))

    def x(epoch: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * epoch / last, 1)

    def y(value: float) -> float:
        return round(_BOTTOM + (_TOP - _BOTTOM) * (value - levels[0]) / (levels[-1] - levels[0]), 1)

    epochs = [each for each in _round_levels(0, last) if each <= last and each == int(each)]
    return Curve(
        name.replace("_", " ") + ", before reranking" * (reranked and name.startswith("valid")),
        [(x(epoch), y(value), f"epoch {epoch}: {value:.4g}") for epoch, value in values.items()],
        [(x(epoch), f"{epoch:g}") for epoch in epochs],
        [(y(level), f"{level:.4g}") for level in levels],
        x(history.kept_epoch),
    )


def _round_levels(low: float, high: float) -> list[float]:
    """Multiples of 1, 2 or 5 times a power of ten, from at most `low` to at least `high`."""
    least = max(high - low, abs(high) / 100, 1e-6) / _TICKS
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    first = math.floor(low / step)
    return [step * count for count in range(first, max(math.ceil(high / step), first + 1) + 1)]
