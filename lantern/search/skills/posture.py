"""Posture: getting up, out and off; sitting, lying and sleeping; boarding and driving."""

from collections import Counter
from collections.abc import Iterator

from lantern.search.actions.candidates import plain
from lantern.search.simulation.positions import is_question
from lantern.search.skills.base import Proposal, Situation, Skill

_RISING = ("stand up", "get up", "exit", "get out", "get off", "wake up", "disembark")
_DRIVING = ("launch", "drive", "row", "sail", "fly", "ride", "start", "land", "sleep")
_BARE_VERB, _WHEN_SEATED = 1.5, -2.0


class Posture(Skill):
    """A story may keep a posture where it cannot be seen, so the exits are tried after each."""

    name = "posture"

    def propose(self, at: Situation) -> Iterator[Proposal]:
        if is_question(at.place):
            return
        tried = self.tried
        if (at.seat or self._is_held_fast(at)) and tried.once("rise", at.place, at.seat):
            yield Proposal(map(plain, _RISING + _DRIVING * bool(at.seat)))
            if not at.seat:
                for command in _RISING:
                    yield Proposal(map(plain, self.catalog.directions), [plain(command)])
        due = tried.untried(
            tried.ranking("bare", self.name), ((self.name, at.place), at.ceiling - _BARE_VERB)
        )
        yield Proposal(plain(template.text) for template in due)
        for thing in at.due:
            if not thing.held:
                ceiling = at.ceiling - _WHEN_SEATED * (thing.obj == at.seat != 0)
                yield Proposal(tried.verbs_on(self.name, thing, ceiling))

    def _is_held_fast(self, at: Situation) -> bool:
        """Whether no way leads out, and most are refused in the same words."""
        walls = Counter(self.known.walls.row(at.place).values())
        return not self.known.ways.row(at.place) and max(walls.values(), default=0) > 6
