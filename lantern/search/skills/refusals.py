"""Refusals: trying again what was refused, once something has changed or been put right."""

import re
from collections.abc import Iterator

from lantern.common.replies import is_overloaded
from lantern.search.actions.candidates import Candidate
from lantern.search.actions.objects import Thing
from lantern.search.skills.base import Proposal, Situation, Skill
from lantern.search.state.knowledge import Kind, Refusal

_ENCUMBERED = re.compile(
    r"(?i)carrying|holding|wearing|hands|\bdrop|cloth|\bload|\bfit\b|take off|narrow|\bwet\b"
    r"|heavy|weigh|squeeze"
)
_PUTTING_RIGHT = ("drop {0}", "remove {0}", "wear {0}", "turn off {0}", "close {0}")
_SLACK = 1.0
"""A retry is worth more than a first try of the same cost."""
_AFTER_A_CHANGE, _SAME_THING, _IF_CARRIED, _HAS_WORKED, _SHEDDING = -1.0, -2.0, 1.5, 3.0, 1.0
_MOST_RETRIES = 30


class Refusals(Skill):
    """Each telling refusal is tried in any position that brings it a fact it has not met."""

    name = "refusals"

    def propose(self, at: Situation) -> Iterator[Proposal]:
        refusals = self.known.refusals_among(at.place, at.things)
        self.sandbox.work += len(refusals)
        refusals.sort(key=lambda refusal: refusal.cost)
        costed = [(refusal.cost, refusal.candidate) for refusal in refusals]
        yield Proposal(self._retries(at, [*costed, *self._working(at)]))
        for refusal in refusals:
            if at.held and refusal.cost + _SHEDDING <= at.ceiling:
                yield from self._remedies(at, refusal)

    def _working(self, at: Situation) -> Iterator[tuple[float, Candidate]]:
        """What has worked may do more on top of another change, as a machine's button does."""
        phrases = {"", *(thing.phrase for thing in at.things)}
        for home in (
            at.place,
            *(-thing.obj for thing in at.things if thing.obj and not thing.held),
        ):
            for action in self.known.actions.row(home).values():
                candidate = action.candidate
                is_plain = candidate.verb.startswith(("open", "unlock", "wait", "ask", "tell"))
                if (
                    action.kind is Kind.CHANGE
                    and not is_plain
                    and candidate.target.phrase in phrases
                ):
                    yield _HAS_WORKED, candidate

    def _retries(self, at: Situation, costed: list[tuple[float, Candidate]]) -> list[Candidate]:
        handled = {word for stop in at.recent for word in stop.command.split()[1:] if len(word) > 2}
        ceiling = at.ceiling + _SLACK - _AFTER_A_CHANGE * bool(at.recent)
        due: list[Candidate] = []
        for cost, candidate in costed:
            is_carried = candidate.target.held and not candidate.tool.phrase
            if handled and not handled.isdisjoint(candidate.command.split()[1:]):
                cost += _SAME_THING
            key = 0 if is_carried else at.place, candidate.command
            if self.tried.is_due(key, cost + _IF_CARRIED * is_carried, ceiling):
                due.append(candidate)
                if len(due) == _MOST_RETRIES:
                    break
        return due

    def _remedies(self, at: Situation, refusal: Refusal) -> Iterator[Proposal]:
        """Put right what the refusal names among the things carried, or shed them all."""
        command, once = refusal.candidate.command, self.tried.once
        if not once("remedies", at.place, command, *(thing.obj for thing in at.held)):
            return
        others = [thing for thing in at.held if thing.phrase not in command]
        for thing in self._blamed(refusal, others):
            for verb in _PUTTING_RIGHT:
                if self.known.once(("remedy", at.place, command, verb, thing.obj)):
                    yield Proposal([refusal.candidate], [_on(verb, thing)])
        key, ceiling = ("shed", at.place, command), at.ceiling - _SHEDDING
        if is_overloaded(refusal.reply) and refusal.firm:
            if once(key, len(others)):
                yield Proposal([refusal.candidate], self._shedding(others, keeps_light=True))
        elif _ENCUMBERED.search(refusal.reply) and self.tried.is_due(
            key, refusal.cost + 1, ceiling + 1
        ):
            yield Proposal([refusal.candidate], self._shedding(others, self.rng.random() < 0.5))

    def _blamed(self, refusal: Refusal, things: list[Thing]) -> list[Thing]:
        """Those that a refusal names, other than by repeating the command's own things."""
        finder, (_, _, target, tool) = self.context.finder, refusal.candidate
        repeated = finder.words_for(target.obj) | finder.words_for(tool.obj)
        words = refusal.reply.lower().replace(".", " ").split()
        own = (word for word in words if self.sandbox.story.key(word) not in repeated)
        return finder.named_in(" ".join(["-", *own]), things)

    def _shedding(self, things: list[Thing], keeps_light: bool) -> Iterator[Candidate]:
        known = self.known
        for thing in things:
            is_light = not known.lights.keys().isdisjoint(known.actions.row(-thing.obj))
            if not (keeps_light and is_light):
                yield _on("drop {0}", thing)
                if thing.obj in self.sandbox.held():
                    yield from (_on("remove {0}", thing), _on("drop {0}", thing))


def _on(verb: str, thing: Thing) -> Candidate:
    return Candidate(verb.format(thing.phrase), verb, thing)
