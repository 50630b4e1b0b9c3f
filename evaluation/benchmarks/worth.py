"""Estimating each heuristic's worth from rehearsals in which several were off at once."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from evaluation.records import StatesReadCode
from evaluation.scoring.stats import t_95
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
        cells = (f"{100 * w.loss:+.1f} ± {100 * w.margin:.1f}" for w in (points[name], rooms[name]))
        lines.append(f"| {name} | {' | '.join(cells)} |")
    return "\n".join(lines)
