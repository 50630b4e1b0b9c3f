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
commands stays in `Knowledge`. It lives in the worker. Each batch runs a forked copy of it, and
sends back its `Progress`.
"""

import heapq
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from random import Random
from typing import NamedTuple, Protocol, cast

from lantern.search.facts import LANES, Description, Facts, Numbering
from lantern.search.knowledge import Knowledge
from lantern.search.simulation.positions import Node
from lantern.search.simulation.sandbox import Sandbox

# These are added to the gain for a room, a fact, a line of text and a minor fact that are new.
_NEW_ROOM, _NEW_FACT, _NEW_TEXT, _NEW_MINOR_FACT = 10_000, 1000, 300, 30
_LUCK = 0.3
"""Priorities are blurred by up to this share, so that fresh starts differ."""
_KEPT_PER_QUEUE = 250
"""How many situations stay in each queue from one batch to the next."""
_QUEUE_WORK, _FACT_WORK, _EXPANSION_WORK = 40, 1.0, 250
"""The work that is charged for the planner's own steps, besides that of the commands."""


@dataclass(slots=True)
class Situation:
    """A position, with all that the planner knows of it."""

    node: Node
    spot: int
    """The room, negated in the dark."""
    score: int
    depth: int
    """The number of moves from the real game's position."""
    facts: Description
    text: bytes
    """The reply to the command that led here."""
    event: int = 0
    """A number for the latest sign of a change that memory does not show, as in a timed scene."""
    deeds: int = 0
    """The distinct actions done on the way here, as the bits of an integer."""
    has_new_text: bool = False
    luck: float = 1.0
    """A random factor that blurs its priority. It is also its id in every process."""
    rarity: int = 0
    """How many expansions have had the rarest of its facts, when its gain was last worked out."""
    commands: tuple[str, ...] = ()
    """Between batches the node is left behind, and these commands lead back to it."""

    @property
    def has_walked(self) -> bool:
        return self.node.step().is_walk


class Style(NamedTuple):
    """Each fresh start heeds only a random share of these, in case some of them spoil a puzzle."""

    deeds: float = 1
    minor_facts: float = 0.25


class Progress(NamedTuple):
    """What one batch has added to a fresh start."""

    expanded: list[Situation]
    queued: list[Situation]
    facts: dict[object, int]
    deeds: dict[object, int]


class Source(Protocol):
    """Somewhere that commands come from."""

    def try_at(self, situation: Situation) -> None:
        """Try commands, and give each position that is worth keeping to `Planner.add`."""


_Heap = list[tuple[tuple[float, ...], int, Situation]]
_LEFT_BEHIND = cast(Node, None)


class _Queue(NamedTuple):
    priority: Callable[[Situation, int], tuple[float, ...]]
    """Takes a situation and its gain. The lowest comes first."""
    counts_deeds: bool = False
    """If true, a situation is kept while it has a fact that no expanded situation with the same
    room, score and number of deeds has had. That builds the long chains that pairs alone miss."""


def _gain_for_depth(it: Situation, gain: int) -> float:
    return gain * it.luck / (it.depth + 10)


def _deeds_for_depth(it: Situation) -> float:
    return it.deeds.bit_count() + (3 if it.score > 0 else 0) - it.depth * it.luck / 5


_QUEUES = (
    # The most gain for its depth.
    _Queue(lambda it, gain: (-_gain_for_depth(it, gain),)),
    # The highest score, and then the most gain for its depth.
    _Queue(lambda it, gain: (-it.score, -_gain_for_depth(it, gain))),
    # The rarest fact, and then the shallowest. This takes a new discovery round the map.
    _Queue(lambda it, gain: (it.rarity * it.luck, it.depth * it.luck)),
    # The highest score, and then the most deeds.
    _Queue(lambda it, _: (-it.score, -it.deeds.bit_count(), it.depth * it.luck), counts_deeds=True),
    # The most deeds for its depth.
    _Queue(lambda it, _: (-_deeds_for_depth(it),), counts_deeds=True),
)


class Planner:
    """One fresh start. No line that it builds is longer than `longest`."""

    def __init__(self, sandbox: Sandbox, seed: str, longest: int, style: Style) -> None:
        self._sandbox, self.seed, self._longest = sandbox, seed, longest
        self._style = style
        self._fact_numbers, self._deed_numbers = Numbering(), Numbering()
        self._pairs: dict[int, dict[int, list[int]]] = {}
        """For each room and fact, two bit sets: the facts that have been true with it, and the
        cells that have differed from the start every time that it was true."""
        self._levels: dict[tuple[int, int, int], int] = {}
        """For each room, score and number of deeds: the facts that have been true there."""
        self._expansions: Counter[int] = Counter()
        """For each fact, how many of the expanded situations have had it."""
        self._seen = 0
        self._expanded: dict[float, Situation | None] = {}
        self._heaps: list[_Heap] = [[] for _ in _QUEUES]
        self._order = count()
        self._draws: dict[object, float] = {}
        self.batches = 0

    @property
    def is_empty(self) -> bool:
        return not any(self._heaps)

    def draw(self, key: object) -> float:
        """A random number from 0 to 1, which is the same for a key in all of this fresh start."""
        if key not in self._draws:
            self._draws[key] = Random(f"{self.seed}/{key}").random()
        return self._draws[key]

    def run(
        self,
        sources: Sequence[Source],
        replay: Callable[[Sequence[str]], Node],
        goes_on: Callable[[], bool],
    ) -> None:
        """Expand situations until the queues are empty or `goes_on` returns false."""
        while goes_on() and not self.is_empty:
            for queue, heap in zip(_QUEUES, self._heaps, strict=True):
                if goes_on() and (situation := self._pop(queue, heap)):
                    if situation.commands:
                        situation.node = replay(situation.commands)
                    self.expand(situation, sources)

    def expand(self, situation: Situation, sources: Sequence[Source]) -> None:
        self._cover(situation)
        self._expanded[situation.luck] = situation
        self._sandbox.work += _EXPANSION_WORK
        for source in () if situation.node.position.over else sources:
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
        """Take in a node that was reached from `origin`. `deed` names the action, if it was one.

        It is not queued if a position just like it has already been reached in as few moves.
        """
        position, event, deeds = node.position, event or origin.event, origin.deeds
        if deed is not None and self.draw(deed) < self._style.deeds:
            deeds |= 1 << self._deed_numbers.of(deed)
        where = position.spot, position.score, node.depth
        luck = 1 + _LUCK * self._rng.random()
        situation = Situation(node, *where, origin.facts, text, event, deeds, has_new_text, luck)
        self._sandbox.work += _QUEUE_WORK
        if position.over or node.depth > self._longest:
            return situation
        differences = self.facts.differences(position)
        likeness = position.spot, position.score, event, differences
        if self._depths.get(likeness, node.depth + 1) > node.depth or has_new_text or not is_queued:
            is_idle = deed is None and not is_loss
            situation.facts = self.facts.describe(position, differences, event, is_loss, is_idle)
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
        table = self._pairs.get(situation.spot)
        situation.rarity = min(map(self._expansions.__getitem__, numbers)) if table else 0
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

    def _pop(self, queue: _Queue, heap: _Heap) -> Situation | None:
        """The first in a queue. Gains fall as pairs are covered, so each is worked out again."""
        while heap:
            _, order, situation = heapq.heappop(heap)
            if situation.luck in self._expanded:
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
        """Record that a situation's pairs of facts have now been true in its room."""
        numbers, paired, cells, every = situation.facts
        self._seen |= every
        self._expansions.update(numbers)
        level = _level(situation)
        self._levels[level] = self._levels.get(level, 0) | paired | 1
        table = self._pairs.setdefault(situation.spot, {})
        for number in numbers:
            row = table.setdefault(number, [0, cells])
            row[0] |= paired
            row[1] &= cells

    def _is_new_at_level(self, situation: Situation) -> bool:
        return bool((situation.facts.paired | 1) & ~self._levels.get(_level(situation), 0))

    # Handing over between batches

    def begin(self, known: Knowledge, rng: Random, overlap: int) -> None:
        """In a fork: take this batch's share of the queues, where `overlap` batches run at once."""
        self._rng, self._depths = rng, dict[tuple[int, int, int, bytes], int]()
        self._fact_numbers.lane = self._deed_numbers.lane = self.batches % LANES
        self.facts = Facts(self._sandbox, known, self._fact_numbers, self._is_paired)
        node, text = self._sandbox.root, self._sandbox.game.turn.text.encode("latin-1", "replace")
        nothing, luck = Description([0], 0, 0, 0), 1 + _LUCK * rng.random()
        self.root = Situation(node, node.position.spot, node.position.score, 0, nothing, text)
        self.root.has_new_text, self.root.luck = True, luck
        for heap in self._heaps:  # the lowest bits of a float's hash are not random enough
            heap[:] = [it for it in heap if (hash(it[2].luck) // 977 + self.batches) % overlap == 0]
            heapq.heapify(heap)

    def _is_paired(self, minor_fact: object) -> bool:
        return self.draw(minor_fact) < self._style.minor_facts

    def progress(self) -> Progress:
        """In a fork: what to send back. Snapshots are large, so the nodes are left behind."""
        expanded = [
            replace(it, node=_LEFT_BEHIND, text=b"") for it in self._expanded.values() if it
        ]
        queued = [
            replace(it, node=_LEFT_BEHIND, commands=tuple(node.command for node in it.node.path()))
            for it in self._best()
            if it.depth and not it.commands
        ]
        return Progress(expanded, queued, self._fact_numbers.numbers, self._deed_numbers.numbers)

    def absorb(self, progress: Progress) -> None:
        """In the worker: take in what a batch has sent back."""
        self._fact_numbers.absorb(progress.facts)
        self._deed_numbers.absorb(progress.deeds)
        for situation in progress.expanded:
            self._cover(situation)
            self._expanded[situation.luck] = None
        waiting = [*self._best(), *progress.queued]
        self._heaps = [[] for _ in _QUEUES]
        for situation in waiting:
            self.queue(situation)

    def _best(self) -> list[Situation]:
        """The situations at the front of the queues."""
        best = {}
        for heap in self._heaps:
            waiting = (entry for entry in heap if entry[2].luck not in self._expanded)
            best.update({it.luck: it for _, _, it in heapq.nsmallest(_KEPT_PER_QUEUE, waiting)})
        return [*best.values()]


def _level(situation: Situation) -> tuple[int, int, int]:
    return situation.spot, situation.score, situation.deeds.bit_count()
