"""The planner decides in which positions commands are tried. It knows nothing about verbs.

A position is described by its facts: how it differs from the start (facts.py). Each room
remembers which pairs of facts have been true in it together, including "this is true while that
is still as it was at the start". A position's *gain* is the number of pairs that it would bring to
its room for the first time. Preferring positions with a high gain is enough to carry things about,
to do everything at once, and to leave out a step that spoils a puzzle. This is the idea of
width-based planning (Lipovetzky and Geffner) and of pairwise testing.

Five queues order the positions in different ways, and take turns. To *expand* a position is to
let each source of commands try its commands there. Whatever has an effect is queued in its turn.

One `Planner` is one fresh start. It begins with no pairs, while all that has been learned about
commands stays in `Knowledge`.
"""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from random import Random
from typing import NamedTuple, Protocol

from lantern.search.facts import Description, Facts
from lantern.search.simulation.positions import Node
from lantern.search.simulation.sandbox import Sandbox

# These are added to the gain for a room, a fact, a line of text and a minor fact that are new.
_NEW_ROOM, _NEW_FACT, _NEW_TEXT, _NEW_MINOR_FACT = 10_000, 1000, 300, 30
_LUCK = 0.3
"""Priorities are blurred by up to this share, so that fresh starts differ."""
_UNCOUNTED_DEEDS = 0.2
"""Each fresh start leaves this share of the deeds uncounted, in case one spoils a puzzle."""
_QUEUE_WORK, _FACT_WORK, _EXPANSION_WORK = 40, 1.0, 250


@dataclass(slots=True)
class Situation:
    """A node, with all that the planner knows of it."""

    node: Node
    facts: Description
    text: bytes = b""
    """The reply to the command that led here."""
    event: int = 0
    """A number for the latest sign of a change that memory does not show, as in a timed scene."""
    deeds: int = 0
    """The distinct actions done on the way here, as the bits of an integer."""
    has_new_text: bool = False
    luck: float = 1.0
    is_expanded: bool = False


class Source(Protocol):
    """Somewhere that commands come from."""

    def try_at(self, situation: Situation) -> None:
        """Try commands, and give each position that is worth keeping to `Planner.add`."""


class _Queue(NamedTuple):
    priority: Callable[[Situation, int], tuple[float, ...]]
    """Takes a situation and its gain. The lowest comes first."""
    counts_deeds: bool = False
    """If true, a situation stays in the queue until another with its room, score and number of
    deeds has had all its facts. That builds the long chains of actions that pairs alone miss."""


def _gain_for_depth(it: Situation, gain: int) -> float:
    return gain * it.luck / (it.node.depth + 10)


def _deeds_for_depth(it: Situation) -> float:
    return it.deeds.bit_count() + 3 * (it.node.position.score > 0) - it.node.depth * it.luck / 5


_QUEUES = (
    _Queue(lambda it, gain: (-_gain_for_depth(it, gain),)),
    _Queue(lambda it, gain: (-it.node.position.score, -_gain_for_depth(it, gain))),
    _Queue(lambda it, gain: (gain < _NEW_FACT, it.node.depth * it.luck)),
    _Queue(
        lambda it, _: (-it.node.position.score, -it.deeds.bit_count(), it.node.depth * it.luck),
        counts_deeds=True,
    ),
    _Queue(lambda it, _: (-_deeds_for_depth(it),), counts_deeds=True),
)


class Planner:
    """One fresh start. No line that it builds is longer than `longest`."""

    def __init__(self, sandbox: Sandbox, facts: Facts, rng: Random, longest: int) -> None:
        self._sandbox, self._facts, self._rng, self._longest = sandbox, facts, rng, longest
        self._heaps: list[list[tuple[tuple[float, ...], int, Situation]]] = [[] for _ in _QUEUES]
        self._order = count()
        self._pairs: dict[int, dict[int, list[int]]] = {}
        """For each room and fact: the facts that have been true beside it, and the cells that
        have never been as at the start beside it."""
        self._levels: dict[tuple[int, int, int], int] = {}
        """For each room, score and number of deeds: the facts that have been true there."""
        self._seen = 0
        self._depths: dict[tuple[int, int, int, bytes], int] = {}
        self._deed_bits: dict[object, int] = {}
        text = sandbox.game.turn.text.encode("latin-1", "replace")
        self.root = Situation(sandbox.root, Description([0], 0, 0, 0), text, has_new_text=True)
        self.expansions = 0

    def run(self, sources: Sequence[Source], goes_on: Callable[[], bool]) -> None:
        """Expand situations until the queues are empty or `goes_on` returns false."""
        while goes_on() and any(self._heaps):
            for queue, heap in zip(_QUEUES, self._heaps, strict=True):
                if goes_on() and (situation := self._pop(queue, heap)):
                    self.expand(situation, sources)

    def expand(self, situation: Situation, sources: Sequence[Source]) -> None:
        self._cover(situation)
        self._sandbox.work += _EXPANSION_WORK
        self.expansions += 1
        for source in sources:
            self._sandbox.go(situation.node.position)
            source.try_at(situation)

    def add(
        self,
        origin: Situation,
        node: Node,
        text: bytes,
        *,
        event: int = 0,
        deed: object = None,
        is_loss: bool = False,
        has_new_text: bool = False,
        is_queued: bool = True,
    ) -> Situation:
        """Take in a node that was reached from `origin`. `deed` names the action, if it was one."""
        position, event, deeds = node.position, event or origin.event, origin.deeds
        if deed is not None:
            if deed not in self._deed_bits:
                is_counted = self._rng.random() >= _UNCOUNTED_DEEDS
                self._deed_bits[deed] = is_counted << len(self._deed_bits)
            deeds |= self._deed_bits[deed]
        luck = 1 + _LUCK * self._rng.random()
        situation = Situation(node, origin.facts, text, event, deeds, has_new_text, luck)
        self._sandbox.work += _QUEUE_WORK
        if position.over:
            return situation
        differences = self._facts.differences(position)
        likeness = position.spot, position.score, event, differences
        if self._depths.get(likeness, self._longest + 1) > node.depth or has_new_text:
            is_idle = deed is None and not is_loss
            situation.facts = self._facts.describe(position, differences, event, is_loss, is_idle)
            if is_queued:
                self._depths[likeness] = node.depth
                self.queue(situation)
        return situation

    def queue(self, situation: Situation) -> None:
        gain, is_new_level = self.gain(situation), self._is_new_at_level(situation)
        for queue, heap in zip(_QUEUES, self._heaps, strict=True):
            if is_new_level if queue.counts_deeds else gain:
                entry = queue.priority(situation, gain), next(self._order), situation
                heapq.heappush(heap, entry)

    def gain(self, situation: Situation) -> int:
        """The pairs of facts that a situation would bring to its room, and a bonus for novelty."""
        numbers, paired, cells, every = situation.facts
        self._sandbox.work += _FACT_WORK * len(numbers)
        table = self._pairs.get(situation.node.position.spot)
        if table is None:
            return _NEW_ROOM + len(numbers) ** 2
        gain, unchanged = 0, ~cells
        for row in map(table.get, numbers):
            if row is None:
                gain += len(numbers)
            else:
                gain += (paired & ~row[0]).bit_count() + (row[1] & unchanged).bit_count()
        if paired & ~self._seen:
            return gain + _NEW_FACT
        gain += _NEW_TEXT if situation.has_new_text else 0
        return gain + (_NEW_MINOR_FACT if every & ~self._seen else 0)

    def _pop(
        self, queue: _Queue, heap: list[tuple[tuple[float, ...], int, Situation]]
    ) -> Situation | None:
        """The first in a queue. Gains fall as pairs are covered, so each is worked out again."""
        while heap:
            _, order, situation = heapq.heappop(heap)
            if situation.is_expanded:
                continue
            gain = self._is_new_at_level(situation) if queue.counts_deeds else self.gain(situation)
            if not gain:
                continue
            priority = queue.priority(situation, gain)
            if not heap or priority <= heap[0][0]:
                return situation
            heapq.heappush(heap, (priority, order, situation))
        return None

    def _cover(self, situation: Situation) -> None:
        numbers, paired, cells, every = situation.facts
        situation.is_expanded = True
        self._seen |= every
        level = _level(situation)
        self._levels[level] = self._levels.get(level, 0) | paired | 1
        table = self._pairs.setdefault(situation.node.position.spot, {})
        for number in numbers:
            row = table.setdefault(number, [0, cells])
            row[0] |= paired
            row[1] &= cells

    def _is_new_at_level(self, situation: Situation) -> bool:
        return bool((situation.facts.paired | 1) & ~self._levels.get(_level(situation), 0))


def _level(situation: Situation) -> tuple[int, int, int]:
    position = situation.node.position
    return position.spot, position.score, situation.deeds.bit_count()
