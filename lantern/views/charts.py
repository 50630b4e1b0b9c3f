"""Charts as plain SVG: no script, no font and no request.

Inside a page a chart takes the page's text colour. As a file it follows the reader's light or dark
setting. The series colours are mid-tones that show on both, and each has its own shape or dash.
"""

import json
import math
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from html import escape, unescape

WIDTH = 720
_LOWEST_SHARE = -0.1
"""A lower point is drawn at the axis's end with its value, so that the axis stays short."""
_MARGIN = 24
_LETTER_WIDTH = 7
_COLOURS = ("#d97706", "#2f81f7", "#16a06c", "#c256c9", "#e5484d", "#1aa3b8", "#8b8f98")
_DASHES = ("none", "7 3", "2 3", "10 3 2 3")
_SHAPES = (
    "m-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0",
    "m-4-4h8v8h-8z",
    "m0-5l5 9h-10z",
    "m0-5.5l5.5 5.5l-5.5 5.5l-5.5-5.5z",
    "m0 5l5-9h-10z",
    "m-1.5-5h3v3.5h3.5v3h-3.5v3.5h-3v-3.5h-3.5v-3h3.5z",
    "m-1.5-6h3v12h-3z",
)
_AS_A_FILE = (
    "<style>svg:root{color:#1f2328;background:#fff}"
    "@media(prefers-color-scheme:dark){svg:root{color:#e6edf3;background:#0d1117}}</style>"
)


@dataclass(frozen=True)
class Curve:
    """One run: the score at the start, then after each move. Runs with one label share a colour."""

    label: str
    scores: Sequence[float]


@dataclass(frozen=True)
class Point:
    """A share of a game's maximum, where 1 is all of it, and perhaps an interval around it."""

    value: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class _Scale:
    """Maps values from `low` to `high` onto pixels from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        share = (min(max(value, self.low), self.high) - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)


def score_curves(
    curves: Sequence[Curve],
    *,
    title: str = "Score by move",
    moves: int = 0,
    width: int = WIDTH,
    height: int = 200,
) -> str:
    """Draw each run as a step line. The axis reaches at least `moves`; `height` is the plot's."""
    labels = list(dict.fromkeys(curve.label for curve in curves))
    scores = [0.0, *(score for curve in curves for score in curve.scores)]
    last_move = max(1, moves, *(len(curve.scores) - 1 for curve in curves))
    legend, top = _legend(labels if len(labels) > 1 else [], width, title, lines=True)
    bottom = top + height
    levels = _ticks(min(scores), max(scores))
    x = _Scale(0, last_move, 60, width - _MARGIN)
    y = _Scale(levels[0], levels[-1], bottom, top)

    parts = [*legend, _text((x.start + x.end) / 2, bottom + 38, "Move", "middle")]
    parts.append(
        f'<g transform="rotate(-90)">{_text(-(top + height / 2), 18, "Score", "middle")}</g>'
    )
    for level in levels:
        parts.append(_rule(f"M{x.start} {y(level)}H{x.end}"))
        parts.append(_text(x.start - 8, y(level) + 4, str(level), "end"))
    ticks = [move for move in _ticks(0, last_move) if move <= last_move]
    parts += [_text(x(move), bottom + 18, str(move), "middle") for move in ticks]
    for curve in (curve for curve in curves if curve.scores):
        series, end = labels.index(curve.label), len(curve.scores) - 1
        rises = (
            f"H{x(move)}V{y(score)}"
            for move, score in enumerate(curve.scores)
            if move and score != curve.scores[move - 1]
        )
        tip = f"{curve.label}: {curve.scores[-1]:g} after {end} moves"
        parts.append(_line(f"M{x(0)} {y(curve.scores[0])}{''.join(rises)}H{x(end)}", series))
        parts.append(_marker(x(end), y(curve.scores[-1]), series, tip))
    return _svg(title, width, bottom + 48, parts)


def comparison_chart(
    series: Mapping[str, Mapping[str, Point]],
    *,
    title: str = "Share of each game's maximum score",
    width: int = WIDTH,
) -> str:
    """Draw a row for each game and a marker for each series. `series[label][game]` is a point."""
    games = list(dict.fromkeys(game for points in series.values() for game in points))
    legend, top = _legend(list(series), width, title, lines=False)
    top += 14
    lane = 10 if len(games) <= 8 else 4
    row_height = 18 + lane * max(0, len(series) - 1) + lane // 2
    bottom = top + row_height * len(games)
    left = _MARGIN + _LETTER_WIDTH * max((len(_shorten(game, 24)) for game in games), default=0)
    every = [point for points in series.values() for point in points.values()]
    lowest = max(_LOWEST_SHARE, min([0.0, *(point.value for point in every)]))
    highest = max([0.1, *(max(point.value, min(1, point.high or 0)) for point in every)])
    levels = _ticks(100 * lowest, 100 * highest)
    x = _Scale(levels[0], levels[-1], left + 12, width - _MARGIN)

    data = {label: {g: astuple(p) for g, p in points.items()} for label, points in series.items()}
    parts = [f"<metadata>{escape(json.dumps([title, data]), quote=False)}</metadata>", *legend]
    is_crowded = x(levels[1]) - x(levels[0]) < 6 * _LETTER_WIDTH
    for number, level in enumerate(levels):
        parts.append(_rule(f"M{x(level)} {top}V{bottom}"))
        if not is_crowded or (number - levels.index(0)) % 2 == 0:
            parts += [_text(x(level), y, f"{level}%", "middle") for y in (top - 6, bottom + 16)]
    for row, game in enumerate(games):
        middle = top + row_height * (row + 0.5)
        if row % 2 == 0:
            parts.append(
                f'<rect x="12" y="{top + row_height * row}" width="{width - 24}" '
                f'height="{row_height}" fill="currentColor" opacity=".05"/>'
            )
        parts.append(_text(left, middle + 4, _shorten(game, 24), "end"))
        for index, (label, points) in enumerate(series.items()):
            if point := points.get(game):
                y = middle + lane * (index - (len(series) - 1) / 2)
                if point.low is not None and point.high is not None:
                    parts.append(
                        f'<path d="M{x(100 * point.low)} {y}H{x(100 * point.high)}" '
                        f'stroke="{_colour(index)}" stroke-width="2" opacity=".6"/>'
                    )
                tip = f"{game}, {label}: {point.value:.1%}"
                parts.append(_marker(x(100 * point.value), y, index, tip))
                if 100 * point.value < levels[0]:
                    value = _text(x.start + 7, y + 4, f"{point.value:.0%}")
                    parts.append(f'<g font-size="10">{value}</g>')
    return _svg(title, width, bottom + 28, parts)


def redrawn(chart: str, width: int) -> str:
    """A comparison chart at another width, from the data that it holds; or as it is, if none."""
    if (held := re.search("<metadata>(.*)</metadata>", chart)) is None:
        return chart
    title, data = json.loads(unescape(held[1]))
    series = {label: {g: Point(*p) for g, p in points.items()} for label, points in data.items()}
    return comparison_chart(series, title=title, width=width)


def _ticks(low: float, high: float) -> list[int]:
    """A few round whole numbers that span the range."""
    rough = max(1.0, (high - low) / 6)
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first = math.floor(low / step)
    return [step * n for n in range(first, max(first + 1, math.ceil(high / step)) + 1)]


def _legend(labels: Sequence[str], room: int, title: str, *, lines: bool) -> tuple[list[str], int]:
    """The key, wrapped into rows under the title, and the height at which the plot may begin."""
    parts, x, y = [], 16, 28 + 18 * len(_title_lines(title, room))
    for index, label in enumerate(_shorten(label, 90) for label in labels):
        width = 46 + _LETTER_WIDTH * len(label)
        if x > 16 and x + width > room:
            x, y = 16, y + 20
        if lines:
            parts.append(_line(f"M{x} {y}h26", index))
        parts += [_marker(x + 13, y, index, label), _text(x + 31, y + 4, label)]
        x += width
    return parts, y + 22 if labels else y


def _title_lines(title: str, width: int) -> list[str]:
    return textwrap.wrap(_shorten(title, 120), (width - 24) // 9) or [""]


def _svg(title: str, width: int, height: int, parts: Sequence[str]) -> str:
    heading = (_text(16, 24 + 18 * n, line) for n, line in enumerate(_title_lines(title, width)))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
            f'width="{width}" role="img" aria-label="{_plain(title)}" font-size="12" '
            'font-family="system-ui,sans-serif" style="max-width:100%;height:auto">',
            _AS_A_FILE,
            f'<g font-size="14" font-weight="600">{"".join(heading)}</g>',
            *parts,
            "</svg>\n",
        ]
    )


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="currentColor">{_plain(text)}</text>'


def _rule(path: str) -> str:
    return f'<path d="{path}" stroke="currentColor" opacity=".15"/>'


def _line(path: str, series: int) -> str:
    return (
        f'<path d="{path}" fill="none" stroke="{_colour(series)}" stroke-width="2" '
        f'stroke-dasharray="{_DASHES[series % len(_DASHES)]}" opacity=".85"/>'
    )


def _marker(x: float, y: float, series: int, tip: str) -> str:
    shape = _SHAPES[(series + series // len(_COLOURS)) % len(_SHAPES)]
    return f'<path d="M{x} {y}{shape}" fill="{_colour(series)}"><title>{_plain(tip)}</title></path>'


def _colour(series: int) -> str:
    return _COLOURS[series % len(_COLOURS)]


def _shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def _plain(text: str) -> str:
    """Text that stays text: markup escaped, and the characters that XML forbids dropped."""
    return escape(re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", "", text))
