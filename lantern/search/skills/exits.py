"""Exits: directions, and entering, climbing or crossing things."""

from collections.abc import Iterator

from lantern.common.game_commands import directions_in, normalise
from lantern.search.actions.candidates import plain
from lantern.search.simulation.positions import is_question
from lantern.search.skills.base import Proposal, Situation, Skill

_WALL_AGAIN, _WAY_AGAIN, _BARE_VERB = 3.0, 3.5, 0.5


class Exits(Skill):
    """Every direction on arriving and after a change; walls again, seldom, as the world changes."""

    name = "exits"

    def propose(self, at: Situation) -> Iterator[Proposal]:
        if is_question(at.place):
            if self.tried.once("key", at.place, at.text[:80], self.tried.lineage):
                yield Proposal(map(plain, ("", "yes", "no")))
            return
        yield Proposal(map(plain, self._directions(at)))
        bare = self.tried.ranking("bare", self.name)
        due = self.tried.untried(bare, ((self.name, at.place), at.ceiling - _BARE_VERB))
        yield Proposal(plain(template.text) for template in due)
        for thing in at.due:
            if not thing.held:
                yield Proposal(self.tried.verbs_on(self.name, thing, at.ceiling))

    def _directions(self, at: Situation) -> list[str]:
        tried, every = self.tried, self.catalog.directions
        if self.known.once(("exits", at.locale, tried.lineage)):
            tried.is_due(("walls", at.locale), 0, 0)
            return every
        ways = [command for _, command in self.known.ways.row(at.place)]
        is_altered = any(
            s.gain or not (s.portable or s.command.startswith("take")) for s in at.recent
        )
        if (
            at.is_news
            and is_altered
            and self.known.once(("exits", at.locale, at.recent[-1].command))
        ):
            return every
        if tried.is_due(("walls", at.locale), _WALL_AGAIN, at.ceiling):
            return [way for way in every if way not in ways]
        named = directions_in(at.text) if at.is_news else ()
        due = [way for way in every if normalise(way) in named]
        return due + ways if tried.is_due(("ways", at.locale), _WAY_AGAIN, at.ceiling) else due
