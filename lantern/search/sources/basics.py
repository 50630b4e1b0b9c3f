"""The commands that suit every story: directions, waiting, and keys or answers at a question."""

from collections import Counter
from collections.abc import Sequence

from lantern.search.actions.candidates import KEYS, answers_to, plain
from lantern.search.effects import Tester
from lantern.search.journal import lines_of
from lantern.search.planner import Situation
from lantern.search.simulation.positions import is_question, room_of

ALWAYS = 9.0
"""The promise of a command that has worked."""
_HALF_LIFE = 20
"""After this many failures a command is retried half as often."""
_NOTHING_NEW = 0.3
_LONG_WAIT, _SHORT_WAIT = 30, 4
_RARE_IN_BATCH, _RARE = 20, 200
"""A line that waiting has printed more often than this is background, and not part of a scene."""


class Retries:
    """A command is retried where it has new facts to meet, and less often the more it fails."""

    def __init__(self, tester: Tester) -> None:
        self._odds, self._rng = tester.known.odds, tester.rng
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
        self._odds[key] = 0.1 if result.node.position.over else ALWAYS, 0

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
            if result := tester.attempt(situation, way):
                retries.worked(key, result)
            else:
                is_wall = tester.known.witness(("wall", tester.reply), key) >= 8
                is_shut_in = position.place not in tester.known.ways
                retries.failed(key, 0.15 if is_wall and not is_shut_in else 1.5)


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
        tester.is_loss = False
        for _ in range(0 if is_question(start.place) else self._patience(situation)):
            node = tester.sandbox.play(node, "wait")
            now, line = node.position, self._rarest_line(tester.sandbox.text)
            has_moved_on = now.spot != start.spot or now.over
            if not (line or has_moved_on or now.score != start.score):
                continue
            if line and tester.known.lines[hash(line)] == 1 and not now.over:
                tester.watch_moved_things(situation)
                tester.journal.read(room_of(now.place), tester.sandbox.text)
            if line and tester.known.lines[hash(line)] == 1:
                scenes, room = tester.known.scenes, room_of(start.place)
                scenes[room] = (*scenes.get(room, ()), (node.depth, tester.sandbox.text))[:16]
            result = tester.keep(situation, node, event=hash(line) if line else 0)
            if has_moved_on or tester.planner.gain(result):
                return

    def _patience(self, at: Situation) -> int:
        key, chance = hash(("wait", at.node.position.spot)), self._tester.rng.random()
        is_in_a_scene = at.node.command == "wait" and chance < 0.5
        if self._retries.is_due(key, at):
            is_long = self._retries.failed(key, 0.7) <= 2 or chance < 0.12 or is_in_a_scene
            return _LONG_WAIT if is_long else _SHORT_WAIT
        if at.has_new_text or is_in_a_scene or (at.event and chance < 0.15):
            return _SHORT_WAIT
        return 0

    def _rarest_line(self, text: bytes) -> bytes:
        counts, rare = self._tester.known.lines, []
        for line in lines_of(text):
            if len(line) > 22 and self._printed[line] < _RARE_IN_BATCH:
                self._printed[line] += 1
                counts[hash(line)] = count = counts.get(hash(line), 0) + 1
                if count < _RARE:
                    rare.append((count, line))
        return min(rare)[1] if rare else b""
