"""Fitting the rewards that have been found into the moves that are left.

This is a local search on a plan. It drops steps, moves them, joins them into one command, and
brings in the recipes of rewards that are missing. Each change is played in the emulator, and is
kept if the plan's value does not fall by much.
"""

import re
from random import Random
from typing import NamedTuple

from lantern.common.game_commands import is_fair
from lantern.search.knowledge import Discovery, Knowledge
from lantern.search.simulation.positions import Line, Node, Step
from lantern.search.simulation.sandbox import Sandbox
from lantern.search.travel import FAR, Traveller, essential

_HASTE = 0.05
"""A point won on the last move is worth this share less than one won on the first."""
_MOVE_COST = 0.001
_MOST_MISSES = 8
_JOINABLE = re.compile(r"(take|drop|put) (.+?)((?: (?:in|on) .+)?)")
_LINKS = {"with", "and", "under", "about"}
_CHANGE_WORK = 60


class Tour(NamedTuple):
    """A plan as it went when it was played, up to its best moment."""

    value: float
    plan: Line
    end: Node


class Router:
    """`overtime` is what a point is worth just past the last move. It pulls such points in."""

    def __init__(
        self,
        sandbox: Sandbox,
        known: Knowledge,
        traveller: Traveller,
        rng: Random,
        moves: int,
        overtime: float,
    ) -> None:
        self._sandbox, self._known, self._traveller, self._rng = sandbox, known, traveller, rng
        self._moves, self._overtime = moves, overtime
        self._worth = [1 - _HASTE * move / moves for move in range(moves + 1)]
        self._worth += [overtime * 0.02 ** (move / (moves + 100)) for move in range(moves + 200)]

    def improve(self, lines: list[Line], work: float) -> Tour:
        """The best tour that can be made of some lines. It stops sooner if nothing is left out."""
        sandbox, known, rng = self._sandbox, self._known, self._rng
        limit = sandbox.work + work
        plans = dict.fromkeys(plan for line in lines for plan in (essential(line), line))
        tour = max(map(self.evaluate, plans), key=lambda tour: tour.value)
        if (self._overtime, tour.value) not in known.tours:
            tour = self._shorten(tour, limit)
        best, improved_at, missing = tour, sandbox.work, self._missing(tour)
        while sandbox.is_within(limit) and (tour.plan or missing):
            has_more = missing or tour.end.depth > 0.7 * self._moves
            if sandbox.work - improved_at > work * (0.5 if has_more else 0.1):
                break
            sandbox.work += _CHANGE_WORK
            if missing and (rng.random() < 0.25 or not tour.plan):
                plan = self._with_a_reward(tour.plan, missing, limit)
            else:
                changes = self._without_some, self._rearranged, self._joined, self._with_a_repeat
                plan = rng.choices(changes, (20, 62, 15, 3))[0](tour.plan)
            floor = tour.value * (1 - _HASTE / self._moves * rng.random()) - 2 * _MOVE_COST
            if plan != tour.plan and (other := self.evaluate(plan, floor)).value >= floor:
                tour, missing = other, self._missing(other)
                if tour.value > best.value:
                    best, improved_at = tour, sandbox.work
        known.tours[self._overtime, best.value] = best.plan
        return best

    def evaluate(self, plan: Line, floor: float = 0) -> Tour:
        """Play a plan, less the steps that fail. It is given up once it cannot reach `floor`."""
        node, value, misses = self._traveller.start, 0.0, 0
        best, played = (0.0, 0, node), list[Step]()
        hope = sum(step.gain for step in plan if step.gain > 0)
        for step in plan:
            hope -= max(0, step.gain)
            after = self._traveller.take(node, step)
            if after is None:
                misses += 1
            elif after.depth >= len(self._worth):
                break
            elif after.position.score == node.position.score:
                played.append(after.step())
                node = after
            else:
                for reached in after.path(node):  # a walk that scores becomes a step of its own
                    if (taken := reached.step()).gain or reached is after:
                        played.append(taken)
                        value += taken.gain * self._worth[reached.depth]
                node = after
                if value - _MOVE_COST * node.depth > best[0]:
                    best = value - _MOVE_COST * node.depth, len(played), node
            if misses > _MOST_MISSES or value + hope * self._worth[node.depth] < floor:
                break
        return Tour(best[0], tuple(played[: best[1]]), best[2])

    def _shorten(self, tour: Tour, limit: float) -> Tour:
        for at in reversed(range(len(tour.plan))):
            if at < len(tour.plan) and tour.plan[at].gain > 0:
                other = self.evaluate(_said_twice(tour.plan, at), tour.value)
                tour = other if other.value > tour.value else tour
        for size in (8, 3, 1):
            at = len(tour.plan) - size
            while at >= 0 and self._sandbox.is_within(limit):
                other = self.evaluate(tour.plan[:at] + tour.plan[at + size :], tour.value)
                tour = other if other.value >= tour.value else tour
                at = min(at, len(tour.plan)) - size
        return tour

    def _missing(self, tour: Tour) -> list[Discovery]:
        return [*self._known.rewards_missing_from(tour.plan)]

    # Changes to a plan

    def _with_a_reward(self, plan: Line, missing: list[Discovery], limit: float) -> Line:
        """Those with many points for their moves are tried most. One step may be all they need."""
        lines, rng = [self._known.discoveries[reward] for reward in missing], self._rng
        reward = rng.choices(missing, [line[-1].gain / (10 + len(line)) for line in lines])[0]
        if (chance := rng.random()) < 0.6:
            recipe = self._traveller.recipe(reward, limit)
            if chance > 0.1:
                return self.with_recipe(plan, recipe)
            done = {step[:2] for step in recipe}  # the plan may spoil it, so it goes first
            return (*recipe, *(step for step in plan if step[:2] not in done))
        step = self._known.discoveries[reward][-1:]
        at = self._cheapest_gap(plan, step, range(rng.randint(0, len(plan)), len(plan) + 1))
        return plan[:at] + step + plan[at:]

    def with_recipe(self, plan: Line, recipe: Line) -> Line:
        """Each step of the recipe that the plan lacks goes where it adds little walking."""
        at, rng = 0, self._rng
        if rng.random() < 0.2:
            at = rng.choice([len(plan), rng.randint(0, len(plan))])
        for number, step in enumerate(recipe, 1):
            same = [n for n, other in enumerate(plan) if other[:2] == step[:2]]
            if same and step not in recipe[: number - 1] and number < len(recipe):
                at = max(at, same[0] + 1)
            else:
                at = self._cheapest_gap(plan, (step,), range(at, len(plan) + 1))
                plan, at = (*plan[:at], step, *plan[at:]), at + 1
        return plan

    def _without_some(self, plan: Line) -> Line:
        """Leave out a few steps in a row, or all that name one thing."""
        at = self._rng.randrange(len(plan))
        if self._rng.random() < 0.3 and (words := _nouns(plan[at : at + 1])):
            return tuple(step for step in plan if not words & _nouns((step,)))
        return plan[:at] + plan[at + self._rng.choice((1, 1, 1, 2, 4)) :]

    def _rearranged(self, plan: Line) -> Line:
        """Move some steps. They seldom pass another step that names the same thing."""
        rng = self._rng
        start = rng.randrange(len(plan))
        while start and plan[start - 1].place == plan[start].place and rng.random() < 0.7:
            start -= 1
        end, spread = start + 1, rng.choice((0.1, 0.4, 0.8))
        while end < len(plan) and rng.random() < (
            0.85 if plan[end].place == plan[end - 1].place else spread
        ):
            end += 1
        block, rest = plan[start:end], plan[:start] + plan[end:]
        words = _nouns(block) if rng.random() < 0.8 else set()
        bounds = [n for n, step in enumerate(rest) if words & _nouns((step,))] if words else []
        first = max((n + 1 for n in bounds if n < start), default=0)
        last = min((n for n in bounds if n >= start), default=len(rest))
        gaps = [gap for gap in range(first, last + 1) if gap != start]
        if not gaps:
            return plan
        at = last if rng.random() < 0.1 else self._cheapest_gap(rest, block, gaps)
        is_longer = self._detour(rest, block, at) > self._detour(rest, block, start) + 1
        return plan if is_longer and at != last else rest[:at] + block + rest[at:]

    def _joined(self, plan: Line) -> Line:
        """Say "take lamp and sword" or "take all" for what took several commands in one room."""
        parts = {n: it for n, step in enumerate(plan) if (it := _JOINABLE.fullmatch(step.command))}
        if not parts:
            return plan
        at = self._rng.choice([*parts])
        verb, things, where = parts[at].groups()
        alike = [n for n, it in parts.items() if (it[1], it[3]) == (verb, where) and n != at]
        if not (alike := [n for n in alike if plan[n].place == plan[at].place]):
            return plan
        if self._rng.random() < 0.4:
            joined, things = [n for n in alike if abs(n - at) <= len(alike) + 1], "all"
        else:
            joined = [self._rng.choice(alike)]
            names = dict.fromkeys(f"{things} and {parts[joined[0]][2]}".split(" and "))
            things = "all" if "all" in names else " and ".join(names)
        command = f"{verb} {things}{where}"
        if len(command) > self._sandbox.reader.longest_command or not is_fair(command):
            return plan
        step = plan[at]._replace(command=command, gain=sum(plan[n].gain for n in (at, *joined)))
        return tuple(step if n == at else old for n, old in enumerate(plan) if n not in joined)

    def _with_a_repeat(self, plan: Line) -> Line:
        """The dice may now want one more blow, or one more turn of waiting."""
        at = self._rng.randrange(len(plan))
        return (*plan[:at], plan[at]._replace(gain=0), *plan[at:])

    def _cheapest_gap(self, plan: Line, block: Line, gaps: range | list[int]) -> int:
        self._sandbox.work += 2 * len(gaps)
        return min(gaps, key=lambda gap: self._detour(plan, block, gap) + 3 * self._rng.random())

    def _detour(self, plan: Line, block: Line, gap: int) -> int:
        """How much walking it adds to put some steps into a gap of the plan."""
        distance = self._traveller.distance
        origin = plan[gap - 1].to if gap else self._traveller.start.position.place
        there = distance(origin, block[0].place)
        if gap == len(plan):
            return there
        goal = plan[gap].place
        return there + distance(block[-1].to, goal) - distance(origin, goal) % FAR


def _said_twice(plan: Line, at: int) -> Line:
    """Replace the steps just before a step with one more try of it, in case they only pass time."""
    start = at
    while start and plan[start - 1].place == plan[at].place and not plan[start - 1].gain:
        start -= 1
    return (*plan[:start], plan[at]._replace(gain=0), *plan[at:]) if at - start > 1 else plan


def _nouns(steps: Line) -> set[str]:
    return {word for step in steps for word in step.command.split()[1:] if len(word) > 2} - _LINKS
