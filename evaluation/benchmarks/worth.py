"""Estimating each heuristic's worth from rehearsals in which several were off at once."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from evaluation.records import StatesReadCode
from evaluation.scoring.stats import estimate, t_95
from lantern.errors import LanternError


class Attempt(StatesReadCode):
    """One rehearsal from a game's start, with Jericho's own dice."""

    game: str
    effort: float
    read_code: bool
    seed: int
    off: tuple[str, ...]
    points: int
    rooms: int


class Worth(NamedTuple):
    """What is lost when a heuristic is off, as a share of each game's best attempt."""

    loss: float
    margin: float
    """Half the width of its 95% interval."""


def worth(attempts: Sequence[Attempt], result: Callable[[Attempt], int]) -> dict[str, Worth]:
    """Least squares, with a level for each game and one loss for each heuristic."""
    best: dict[str, int] = {}
    for each in attempts:
        best[each.game] = max(best.get(each.game, 1), result(each))
    names = sorted({name for each in attempts for name in each.off})
    design = np.array(
        [[*(-(n in a.off) for n in names), *(a.game == game for game in best)] for a in attempts],
        dtype=float,
    )
    freedom = len(attempts) - design.shape[1]
    if freedom < 1 or np.linalg.matrix_rank(design) < design.shape[1]:
        raise LanternError("Too few rehearsals to tell the heuristics apart. Add games or --seeds.")
    shares = np.array([result(each) / best[each.game] for each in attempts])
    inverse = np.linalg.inv(design.T @ design)
    fitted = inverse @ design.T @ shares
    variance = np.sum((shares - design @ fitted) ** 2) / freedom
    margins = t_95(freedom) * np.sqrt(variance * np.diag(inverse))
    return {name: Worth(float(fitted[i]), float(margins[i])) for i, name in enumerate(names)}


def table(attempts: Sequence[Attempt]) -> str:
    """In Markdown, the heuristic that brings most points first."""
    points, rooms = worth(attempts, lambda a: a.points), worth(attempts, lambda a: a.rooms)
    lines = ["| Heuristic | Points | Rooms found |", "|---|--:|--:|"]
    for name in sorted(points, key=points.__getitem__, reverse=True):
        cells = map(_cell, (points[name], rooms[name]))
        lines.append(f"| {name} | {' | '.join(cells)} |")
    return "\n".join(lines)


def loss_with_fewer(attempts: Sequence[Attempt], result: Callable[[Attempt], int]) -> Worth:
    """Attempts with some heuristics off against those with none off. The interval is over games."""
    losses = []
    for game in {each.game for each in attempts}:
        own = [each for each in attempts if each.game == game]
        difference = sum(-result(each) if each.off else result(each) for each in own)
        losses.append(2 * difference / len(own) / max(1, *map(result, own)))
    found = estimate(losses)
    if found is None or found.high is None:
        raise LanternError("One game gives no interval. Name two or more.")
    return Worth(found.mean, found.high - found.mean)


def comparison(attempts: Sequence[Attempt]) -> str:
    points = loss_with_fewer(attempts, lambda a: a.points)
    rooms = loss_with_fewer(attempts, lambda a: a.rooms)
    return f"Lost with the others off: points {_cell(points)}, rooms found {_cell(rooms)}."


def _cell(found: Worth) -> str:
    return f"{100 * found.loss:+.1f} ± {100 * found.margin:.1f}"
