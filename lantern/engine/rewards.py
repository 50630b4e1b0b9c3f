"""Deciding whether a story has paid again for something that it had already paid for.

The wording of a command plays no part. A reward is known by two things: the routine that raised
the score, and its marks. A mark is a change that stops the payment if it is made beforehand, such
as the flag that says a treasure has been counted. The marks are found by experiment, in a fork.
A payment is new if it leaves a mark that its routine has not left before. A routine that leaves
no marks would pay for ever, so only its first payment is new.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from lantern.engine.emulator import Emulator, Snapshot
from lantern.engine.forks import in_fork
from lantern.engine.probes import GIBBERISH
from lantern.engine.state_reader import StateReader
from lantern.engine.zmachine import GLOBAL_COUNT, ZMachine


class Change(NamedTuple):
    """A new value for the bits of `mask` in some bytes of memory, or a new parent for an object."""

    address: int = 0
    size: int = 0
    mask: int = 0
    value: int = 0
    moved: int = 0
    """The object that has moved, if one has. `value` is then its parent."""

    def holds_in(self, story: ZMachine) -> bool:
        if self.moved:
            return story.parent(self.moved) == self.value
        return self._bytes_in(story) & self.mask == self.value

    def make_in(self, emulator: Emulator) -> None:
        if self.moved:
            _move(emulator, self.moved, self.value)
        else:
            value = self._bytes_in(emulator.story) & ~self.mask | self.value
            _write(emulator, self.address, self.size, value)

    def _bytes_in(self, story: ZMachine) -> int:
        return int.from_bytes(story.memory[self.address : self.address + self.size], "big")


_NO_MARK = Change()
Reward = frozenset[tuple[tuple[int, ...], Change]]
"""The routine that paid, paired with each mark that it left. It is empty if the payment cannot be a
repeat.
"""

Identified = dict[tuple[str, int, int], tuple[Reward, ...]]
"""A cache of rewards by command, gain and room, since a search earns each one many times."""


class Ledger(NamedTuple):
    """The rewards that have been paid so far in one game."""

    paid: Reward = frozenset()
    score: int | None = None
    """The score after the latest payment."""
    lost: int = 0
    """Points that were lost and not yet won back. Winning them back does not count as a repeat."""


def settle(
    emulator: Emulator,
    reader: StateReader,
    before: Snapshot,
    command: str,
    ledger: Ledger,
    scores: tuple[int, int],
    identified: Identified,
) -> tuple[Ledger, int]:
    """Enter a payment in the ledger. Returns the new ledger, and how many points were repeats.

    Call this just after `command`, typed at `before`, has raised the score from `scores[0]` to
    `scores[1]`. The emulator is left as it is.
    """
    old, new = scores
    gain, earlier = new - old, ZMachine(before.ram)
    known = identified.get(key := (command, gain, reader.room()), ())

    def was_made(mark: Change) -> bool:
        return mark == _NO_MARK or (mark.holds_in(emulator.story) and not mark.holds_in(earlier))

    reward = next((each for each in known if all(was_made(mark) for _, mark in each)), None)
    if reward is None:
        reward = in_fork(lambda: _identify(emulator, reader, before, command, gain), Reward())
        identified[key] = (*known, reward)
    lost = ledger.lost + (0 if ledger.score is None else max(0, ledger.score - old))
    is_repeat = bool(reward) and reward <= ledger.paid
    won_back = min(gain, lost) if is_repeat or not reward else 0
    return Ledger(ledger.paid | reward, new, lost - won_back), gain - won_back if is_repeat else 0


def settle_move(
    emulator: Emulator, reader: StateReader, before: Snapshot, typed: Sequence[str], ledger: Ledger
) -> tuple[Ledger, int]:
    """`settle` for a move of the real game, which may have typed several lines and keys."""

    def replay() -> tuple[Ledger, int]:
        emulator.restore(before)
        settled, repeated = ledger, 0
        for line in typed:
            start, old = emulator.snapshot(), reader.scoring.read_quickly()
            emulator.send(line)
            new = reader.scoring.read_quickly()
            if old is not None and new is not None and new > old:
                settled, points = settle(emulator, reader, start, line, settled, (old, new), {})
                repeated += points
        return settled, repeated

    return in_fork(replay, (ledger, 0))


def _identify(
    emulator: Emulator, reader: StateReader, before: Snapshot, command: str, gain: int
) -> Reward:
    """Play the command again with some of its own changes already made, and see if it pays."""
    after, address, room = emulator.snapshot().ram, reader.scoring.address, reader.room()
    paid_twice = (reader.scoring.read_quickly() or 0) + gain
    unpaid = [ZMachine(before.ram), _after_nonsense(emulator, reader, before)]
    emulator.restore(before)
    start, routine = _trace(emulator, command, address)
    since_parsing = _changes(ZMachine(start.ram), ZMachine(after), emulator.story.objects)
    changes = [change for change in since_parsing if not any(map(change.holds_in, unpaid))]
    # The new score is always put in place, since some stories add it up afresh on every turn.
    new_score = [change for change in changes if change.address == address != 0]

    def stop_payment(made: Sequence[Change], is_parsed: bool = True) -> bool:
        emulator.restore(start if is_parsed else before)
        for change in (*new_score, *made):
            change.make_in(emulator)
        if is_parsed:
            emulator.resume()
        else:
            emulator.send(command)
        return (reader.scoring.read_quickly() or 0) < paid_twice or reader.room() != room

    # Changes are made after parsing, or the parser's own variables would pass for marks. But the
    # parser is all that stops a second payment for a thing that has gone, so moves are tried first.
    moves, stop_parser = [c for c in changes if c.moved], partial(stop_payment, is_parsed=False)
    trials: list[tuple[list[Change], Callable[[list[Change]], bool]]]
    trials = [(changes, stop_payment), (moves, stop_parser)]
    stopping = [(made, stop) for made, stop in trials if made and stop(made)]
    if not stopping:
        return frozenset({(routine or (gain,), _NO_MARK)})
    if not routine or stop_payment([]):
        return Reward()
    return frozenset((routine, mark) for made, stop in stopping for mark in _marks(made, stop))


def _after_nonsense(emulator: Emulator, reader: StateReader, before: Snapshot) -> ZMachine:
    """The memory after a line that earns nothing. No change that such a line makes is a mark.

    While the parser is asking a question, it holds half a command, which any answer clears.
    """
    emulator.restore(before)
    score = reader.scoring.read_quickly()
    if not emulator.awaiting_key:
        emulator.send(GIBBERISH)
    is_unpaid = reader.scoring.read_quickly() == score
    return ZMachine(emulator.snapshot().ram if is_unpaid else before.ram)


def _trace(emulator: Emulator, command: str, address: int) -> tuple[Snapshot, tuple[int, ...]]:
    """Return a snapshot from just after parsing, and the routine that then writes to `address`.

    A routine that takes arguments may pay for many things, so its caller is included with it.
    """
    memory = emulator.memory
    high, low = memory[address], memory[address + 1]
    steps = emulator.step_through(command)
    shallowest = previous = next(steps)
    start, calls = emulator.snapshot(), [(emulator.counter, 0)]
    for depth in steps:
        if address and (memory[address + 1] != low or memory[address] != high):
            outermost = max(n for n, (_, arguments) in enumerate(calls) if not arguments)
            return start, tuple(entry for entry, _ in calls[outermost:])
        if depth > previous:
            calls.append((emulator.counter, emulator.arguments))
        elif depth < shallowest:
            shallowest, start, calls = depth, emulator.snapshot(), [(emulator.counter, 0)]
        elif depth < previous:
            del calls[depth - previous :]
        previous = depth
    return start, ()


def _marks(changes: list[Change], stop_payment: Callable[[list[Change]], bool]) -> list[Change]:
    """Narrow down changes that together stop the payment, by halving them."""
    middle = len(changes) // 2
    halves = (changes[:middle], changes[middle:]) if middle else ()
    found = [mark for half in halves if stop_payment(half) for mark in _marks(half, stop_payment)]
    return found or changes


def _changes(old: ZMachine, new: ZMachine, objects: range) -> Iterator[Change]:
    """Each object that moved, attribute that flipped, and variable or run of bytes that differs."""
    size = len(new.memory)
    flipped = int.from_bytes(old.memory, "big") ^ int.from_bytes(new.memory, "big")
    differences = bytearray(flipped.to_bytes(size, "big"))

    def change(at: int, length: int, mask: int) -> Change:
        return Change(at, length, mask, int.from_bytes(new.memory[at : at + length], "big") & mask)

    for obj in objects:
        at, end, length = new.entry(obj), new.entry(obj + 1), new.attribute_bytes
        if old.parent(obj) != new.parent(obj):
            yield Change(moved=obj, value=new.parent(obj))
        if bits := int.from_bytes(differences[at : at + length], "big"):
            yield from (change(at, length, 1 << n) for n in range(8 * length) if bits >> n & 1)
        differences[at:end] = bytes(end - at)
    for at in range(new.globals, min(size - 1, new.globals + 2 * GLOBAL_COUNT), 2):
        if any(differences[at : at + 2]):
            differences[at : at + 2] = bytes(2)
            yield change(at, 2, 0xFFFF)
    for run in re.finditer(rb"[^\0]+", differences):
        yield change(run.start(), len(run[0]), 256 ** len(run[0]) - 1)


def _move(emulator: Emulator, obj: int, parent: int) -> None:
    story = emulator.story

    def link(owner: int, which: int, target: int) -> None:
        at = story.entry(owner) + story.attribute_bytes + which * story.link_bytes
        _write(emulator, at, story.link_bytes, target)

    def chain(holder: int, contents: list[int]) -> None:
        link(holder, 2, contents[0] if contents else 0)
        for thing, following in zip(contents, [*contents[1:], 0], strict=False):
            link(thing, 1, following)

    if holder := story.parent(obj):
        chain(holder, [thing for thing in story.children(holder) if thing != obj])
    link(obj, 0, parent)
    link(obj, 1, 0)
    if parent:
        chain(parent, [obj, *story.children(parent)])


def _write(emulator: Emulator, address: int, size: int, value: int) -> None:
    emulator.memory[address : address + size] = value.to_bytes(size, "big")
