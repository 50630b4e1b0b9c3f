"""Time: waiting, repeating what keeps changing its reply, and striking until a blow lands."""

import zlib
from collections import defaultdict
from collections.abc import Iterator

from lantern.common.verbs import READING
from lantern.search.actions.candidates import Candidate, plain
from lantern.search.simulation.positions import is_question
from lantern.search.skills.base import Proposal, Situation, Skill
from lantern.search.state.knowledge import Refusal

_WAIT = plain("wait")
_LONGEST_WAIT, _MOST_REPEATS, _MOST_GESTURES = 40, 6, 10
_PATIENCE = ((0.5, 1), (2.5, 4), (4.0, 14))
"""Each cost, with the turns without news after which waiting is given up."""
_WAIT_AGAIN, _REPEAT, _BLOWS, _MANY_BLOWS, _GESTURES = 3.5, 0.2, 1.5, 5.0, 3.5


class Time(Skill):
    """The commands that work only if they are kept up."""

    name = "time"

    def propose(self, at: Situation) -> Iterator[Proposal]:
        if patience := self._patience(at):
            yield Proposal(steps=self._waits(patience))
        if is_question(at.place):
            return
        once = self.tried.once
        for stop in at.recent[-1:] if at.is_news else ():
            if not stop.command.startswith(("take", "drop", "open", "wait")):
                yield Proposal(steps=self._repeats(Candidate(stop.command, "again")))
        refusals = self.known.refusals_among(at.place, at.things) if at.ceiling > 1 else []
        for refusal in refusals:
            candidate = refusal.candidate
            if refusal.chancy and " with " in candidate.verb:
                yield from self._blows(at, candidate)
            elif (
                refusal.cost + _REPEAT <= at.ceiling
                and once("repeat", refusal.signature)
                and self._changes_its_reply(candidate.command)
            ):
                yield Proposal(steps=self._repeats(candidate))
        if at.ceiling >= _GESTURES:
            yield from self._gestures(at, refusals)

    def _patience(self, at: Situation) -> int:
        once, lineage = self.tried.once, self.tried.lineage
        is_shut_in = not self.known.ways.row(at.place)
        ceiling = at.ceiling + 3 * is_shut_in
        due = [n for cost, n in _PATIENCE if cost <= ceiling and once("wait", at.place, n, lineage)]
        if at.is_news and any(not stop.command.startswith("take") for stop in at.recent):
            due.append(3)
        elif not due and self.tried.is_due(("wait", at.place), _WAIT_AGAIN, ceiling):
            due.append(2)
        return max(due, default=0)

    def _waits(self, patience: int) -> Iterator[Candidate]:
        quiet, heard = 0, set[int]()
        for _ in range(_LONGEST_WAIT):
            yield _WAIT
            mark = zlib.crc32(self.sandbox.text)
            is_stir = mark not in heard and len(self.sandbox.text.strip()) > 30
            is_stir = is_stir and self.known.counts.get(("stir", mark), 0) < 3
            self.known.counts.put(("stir", mark), 1)
            heard.add(mark)
            quiet = 0 if is_stir else quiet + 1
            if quiet >= patience:
                return

    def _changes_its_reply(self, command: str) -> bool:
        sandbox, here = self.sandbox, self.sandbox.here
        first = sandbox.signature(sandbox.type(command))
        second = first if sandbox.keep().over else sandbox.signature(sandbox.type(command))
        has_scored = sandbox.position().score > here.score
        sandbox.go(here)
        return has_scored or second != first

    def _repeats(self, candidate: Candidate) -> Iterator[Candidate]:
        heard = set[int]()
        for _ in range(_MOST_REPEATS):
            yield candidate
            signature = self.sandbox.signature(self.sandbox.text)
            if signature in heard or not self.known.is_rare(signature):
                return
            heard.add(signature)

    def _blows(self, at: Situation, candidate: Candidate) -> Iterator[Proposal]:
        key = "blows", at.place, candidate.target.phrase
        has_use = any(t.text == candidate.verb for t in self.catalog.uses_of(candidate.tool.obj))
        if self.tried.is_due((*key, has_use), _BLOWS + 2 * (not has_use), at.ceiling + 1):
            rounds = 3 if at.ceiling >= _MANY_BLOWS else 1
            yield Proposal(steps=self._throws(candidate, rounds * _MOST_REPEATS))

    def _throws(self, candidate: Candidate, most: int) -> Iterator[Candidate]:
        """For as long as the dice have a say."""
        for _ in range(most):
            dice = self.sandbox.here.snapshot.dice
            yield candidate
            if self.sandbox.here.snapshot.dice == dice or self.sandbox.rejected(self.sandbox.text):
                return

    def _gestures(self, at: Situation, refusals: list[Refusal]) -> Iterator[Proposal]:
        """All that a thing has answered in words of its own, in a row: a story may keep count."""
        by_thing: dict[str, dict[int, Candidate]] = defaultdict(dict)
        for candidate, signature, *_ in refusals:
            if not (candidate.tool.phrase or candidate.verb.partition(" ")[0] in READING):
                by_thing[candidate.target.phrase].setdefault(signature, candidate)
        for phrase, gestures in by_thing.items():
            if phrase and len(gestures) > 1 and self.tried.once(at.place, phrase, len(gestures)):
                chosen = self.rng.sample([*gestures.values()], min(len(gestures), _MOST_GESTURES))
                yield Proposal(steps=chosen)
