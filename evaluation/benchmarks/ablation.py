"""What each of the search's skills finds and costs, and what the search loses without it.

Each skill is off in one of every four searches of a stretch, independently of the others. So every
search tells of them all, and the intervals are far narrower than if they took turns.
"""

import sys
from collections.abc import Sequence
from random import Random

import numpy as np

from evaluation.benchmarks.attempts import (
    ATTEMPTS,
    PlannedAttempt,
    SearchAttempt,
    by_stretch,
    measure,
)
from evaluation.benchmarks.stretches import chosen_stretches, make_parser, results_file
from evaluation.cli.command import run_command
from evaluation.output.markdown import table
from evaluation.scoring.stats import t_95
from lantern.errors import LanternError
from lantern.search.skills import SKILLS

_BLOCK = 4
_ALWAYS_ON = ("exits", "things", "ideas")
"""Without the first two the others have nothing to work on. The last needs a caller's ideas."""


def off_in(stretch: str, seed: int, read_code: bool) -> tuple[str, ...]:
    block, turn = divmod(seed, _BLOCK)
    names = [skill.name for skill in SKILLS if skill.name != "code" or read_code]
    off = (name for name in names if Random(f"{stretch}/{block}/{name}").randrange(_BLOCK) == turn)
    return tuple(name for name in off if name not in _ALWAYS_ON)


def losses(attempts: Sequence[SearchAttempt]) -> dict[str, tuple[float, float]]:
    """By skill, the share of the points lost without it, and half the width of its 95% interval.

    Least squares, with a level for each stretch and a loss for each skill.
    """
    names, groups = sorted({name for each in attempts for name in each.off}), by_stretch(attempts)
    rows = [
        [
            *(-(name in each.off) for name in names),
            *(key == (each.game, each.start) for key in groups),
        ]
        for each in attempts
    ]
    design = np.array(rows, dtype=float)
    freedom = len(attempts) - design.shape[1]
    if freedom < 1 or np.linalg.matrix_rank(design) < design.shape[1]:
        raise LanternError("Too few searches to tell the skills apart. Add games or --seeds.")
    best = {key: max(1, *(each.points for each in group)) for key, group in groups.items()}
    shares = np.array(
        [a.share if a.possible else a.points / best[a.game, a.start] for a in attempts]
    )
    inverse = np.linalg.inv(design.T @ design)
    fitted = inverse @ design.T @ shares
    variance = np.sum((shares - design @ fitted) ** 2) / freedom
    margins = t_95(freedom) * np.sqrt(variance * np.diag(inverse))
    return {name: (float(fitted[i]), float(margins[i])) for i, name in enumerate(names)}


def worth(attempts: Sequence[SearchAttempt]) -> str:
    """Finds and work are mean shares of a search's, over the searches in which the skill was on."""
    lost, rows = losses(attempts), []
    for name in dict.fromkeys([*(name for each in attempts for name in each.tally), *lost]):
        tallies = [each.tally for each in attempts if name in each.tally]
        parts = [np.array(t[name]) / np.sum([*t.values()], axis=0).clip(1) for t in tallies]
        cells = [f"{share:.1%}" for share in np.mean(parts, axis=0)] if parts else ["", ""]
        loss = f"{100 * lost[name][0]:+.1f} ± {100 * lost[name][1]:.1f}" if name in lost else ""
        rows.append([name, *cells, loss])
    return table(["Skill", "Finds", "Work", "Points lost without it"], rows)


def main(argv: Sequence[str] | None = None) -> int:
    parser = make_parser(__doc__)
    parser.set_defaults(seeds=_BLOCK)
    parser.add_argument("--show", action="store_true", help="only show what --results holds")
    arguments = parser.parse_args(argv)
    results, read_code = results_file(arguments), arguments.read_code
    if arguments.show:
        print(worth(ATTEMPTS.read(results)))
        return 0
    series = [
        PlannedAttempt(each, arguments.effort, seed, off_in(name, seed, read_code), read_code)
        for each in chosen_stretches(arguments)
        for name in [f"{each.story.name}/{len(each.before)}"]
        for seed in range(arguments.seeds)
    ]
    print(worth(measure(series, results)))
    return 0


if __name__ == "__main__":
    sys.exit(run_command(main))
