"""The commands that suit every story: directions, waiting, and keys or answers at a question."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from lantern.search.actions.candidates import KEYS, answers_to, plain
from lantern.search.effects import Tester
from lantern.search.journal import lines_of
from lantern.search.planner import Situation
from lantern.search.simulation.positions import Node, is_question, room_of

ALWAYS = 9.0
"""The promise of a command that has worked."""
_OBSTACLE = 8.0
"""The promise of a direction that kills the player, or that is refused in words of its own.

It is high because a guard or a locked door usually has more of the game behind it.
"""
_HALF_LIFE = 12
"""After this many failures a command is retried half as often."""
_NOTHING_NEW = 0.3
_LONG_WAIT, _SHORT_WAIT, _LONGEST_SCENE = 30, 10, 16
_RARE_IN_BATCH, _RARE = 20, 200
"""A line that waiting has printed more often than this is background, and not part of a scene."""


class Retries:
    """A command is retried where it has new facts to meet, and less often the more it fails."""

    def __init__(self, tester: Tester) -> None:
        self._tester, self._odds, self._rng = tester, tester.known.odds, tester.rng
        self._met: dict[int, int] = {}

    def is_due(self, key: int, at: Situation) -> bool:
        promise, failures = self._odds.get(key, (ALWAYS, 0))
        if promise < ALWAYS:
            met = self._met.get(key, 0)
            promise *= 1 if at.facts.every & ~met else _NOTHING_NEW
            if self._rng.random() * (1 + failures / _HALF_LIFE) > promise:
                return False
            self._met[key] = met | at.facts.every
        return True

    def worked(self, key: int, result: Situation) -> None:
        is_over, is_loss = result.node.position.over, self._tester.is_loss
        self._odds[key] = 0.1 if is_over else 0.5 if is_loss else ALWAYS, 0

    def failed(self, key: int, promise: float) -> int:
        """Returns the number of failures. What has worked before is usually forgiven."""
        old, failures = self._odds.get(key, (0, 0))
        if old < ALWAYS or self._rng.random() < 0.1:
            self._odds[key] = promise, failures + 1
        return failures + 1


class Directions:
    """Tries each way that has worked, and now and then those that have not."""

    def __init__(self, tester: Tester, directions: Sequence[str]) -> None:
        self._tester, self._retries = tester, Retries(tester)
        self._directions = [plain(direction) for direction in directions]

    def try_at(self, situation: Situation) -> None:
        tester, retries, position = self._tester, self._retries, situation.node.position
        for way in () if is_question(position.place) else self._directions:
            key = hash((way.command, position.spot))
            if not retries.is_due(key, situation):
                continue
            result = tester.attempt(situation, way)
            if result and result.node.position.over:
                retries.failed(key, _OBSTACLE)
            elif result:
                retries.worked(key, result)
            else:
                is_wall = tester.known.witness(("wall", tester.reply), key) >= 8
                is_shut_in = position.place not in tester.known.ways
                retries.failed(key, 1.5 if is_shut_in else 0.15 if is_wall else _OBSTACLE)


class Questions:
    """Answers a story that has paused, or that has asked something."""

    def __init__(self, tester: Tester) -> None:
        self._tester = tester

    def try_at(self, situation: Situation) -> None:
        tester, node = self._tester, situation.node
        if not is_question(node.position.place):
            if situation.has_new_text or situation.event == node.reply:
                for answer in answers_to(situation.text.decode("latin-1")):
                    tester.attempt(situation, plain(answer), is_trusted=True)
            return
        tester.is_loss = False
        tester.play(situation, "")
        tester.sandbox.go(node.position)
        tester.sandbox.settle()
        known, rng = tester.known, tester.rng
        if tester.sandbox.game.emulator.awaiting_key:
            answers = KEYS[3:9] if rng.random() < 0.3 else []
        else:
            answers = [*KEYS[1:3], *KEYS[5:9], *answers_to(situation.text.decode("latin-1"))]
            answers += rng.sample([*known.topics], min(4, len(known.topics)))
            answers += [*known.quoted.get(room_of(node.position.place), ())][-4:]
        for answer in dict.fromkeys(answers):
            tester.attempt(situation, plain(answer), is_trusted=True)


class Waiting:
    """Lets time pass, and keeps the moments at which something happens."""

    def __init__(self, tester: Tester) -> None:
        self._tester, self._retries = tester, Retries(tester)
        self._printed: Counter[bytes] = Counter()

    def try_at(self, situation: Situation) -> None:
        tester, node, start = self._tester, situation.node, situation.node.position
        if is_question(start.place) or not self._is_due(situation):
            return
        tester.is_loss, turns, patience = False, 0, 2
        while turns < patience:
            before, node, turns = node, tester.sandbox.play(node, "wait"), turns + 1
            now, line = node.position, self._rarest_line(tester.sandbox.text)
            has_moved_on = now.spot != start.spot or now.over
            if line and tester.known.lines[hash(line)] == 1:
                self._take_note(situation, node)
            if line or has_moved_on or now.score != start.score:
                result = tester.keep(situation, node, event=hash(line) if line else 0)
                if has_moved_on or tester.planner.gain(result):
                    return
            if turns == 2:
                patience = self._patience(situation, before, node)

    def _is_due(self, at: Situation) -> bool:
        key = hash(("wait", at.spot))
        if self._retries.is_due(key, at):
            self._retries.failed(key, 0.7)
            return True
        return at.has_new_text or at.node.command == "wait"

    def _patience(self, at: Situation, before: Node, after: Node) -> int:
        """The bytes that change from one idle turn to the next show which timers are running.

        A long wait is for timers that are new, or new in this room, and for a scene under way.
        """
        old, new = (np.frombuffer(node.position.snapshot.ram, np.uint8) for node in (before, after))
        timers, known, chance = (
            (old != new).nonzero()[0].tobytes(),
            self._tester.known,
            self._tester.rng.random(),
        )
        anywhere, here = known.count("timers", timers), known.count("timers", timers, at.spot)
        if chance * (1 + anywhere) < 2 or (at.node.command == "wait" and chance < 0.5):
            return _LONG_WAIT
        is_eventful = room_of(at.node.position.place) in known.scenes
        return _SHORT_WAIT if chance * (1 + here) < (3 if is_eventful else 1) else 0

    def _take_note(self, at: Situation, node: Node) -> None:
        """Something has happened that no batch has seen before."""
        tester, room = self._tester, room_of(at.node.position.place)
        scene = *tester.known.scenes.get(room, ()), (node.depth, tester.sandbox.text)
        tester.known.scenes[room] = scene[:_LONGEST_SCENE]
        if not node.position.over:
            tester.watch_moved_things(at)
            tester.journal.read(room_of(node.position.place), tester.sandbox.text)

    def _rarest_line(self, text: bytes) -> bytes:
        counts, rare = self._tester.known.lines, []
        for line in lines_of(text):
            if len(line) > len(b"Time passes... ") and self._printed[line] < _RARE_IN_BATCH:
                self._printed[line] += 1
                self._tester.known.witness(("printed in", line), self._tester.sandbox.here.place)
                counts[hash(line)] = count = counts.get(hash(line), 0) + 1
                if count < _RARE:
                    rare.append((count, line))
        return min(rare)[1] if rare else b""
