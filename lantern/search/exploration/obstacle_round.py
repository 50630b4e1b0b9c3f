"""Discovery: after something has changed, going round the refusals to see what it has opened."""

from collections.abc import Iterator

from lantern.common.game_commands import DIRECTION_WORDS
from lantern.search.actions.candidates import Candidate, plain
from lantern.search.context import SearchContext
from lantern.search.exploration.novelty import FAINT
from lantern.search.exploration.rollout import Rollout
from lantern.search.simulation.positions import is_question
from lantern.search.state.knowledge import COMMON, Knowledge, Lead
from lantern.search.state.plans import THE_END

_MOST_PLACES, _LEADS_PER_PLACE, _LEADS_AT_HOME = 14, 5, 20


class ObstacleRound:
    """Walks from the rollout's position to each place with a refusal, the nearest first."""

    def __init__(self, context: SearchContext, known: Knowledge, rollout: Rollout) -> None:
        self._sandbox, self._directions = context.sandbox, context.catalog.directions
        self._known, self._rollout = known, rollout

    def openings(self) -> Iterator[None]:
        """Yields each time that something new works, with the rollout just past it."""
        rollout, home = self._rollout, self._sandbox.here.place
        rollout.look_around()
        loose = (thing for thing in rollout.things if thing.obj and not thing.held)
        untaken = [thing for thing in loose if thing.obj not in self._known.carried]
        here = [Candidate(f"take {thing.phrase}", "take {0}", thing) for thing in untaken]
        here += [*map(plain, self._directions), *self._refused(home, _LEADS_AT_HOME), plain("wait")]
        yield from self._try(here)
        if is_question(home):
            return
        places = (place for place in rollout.graph.distances(home) if place != home)
        for place in [place for place in places if self._refused(place, 1)][:_MOST_PLACES]:
            with rollout.excursion():
                path = rollout.graph.path(home, place) or []
                if all(rollout.play(plain(way[2])) for way in path):
                    self._sandbox.spend(20 * len(path))
                    yield from self._try(self._refused(place, _LEADS_PER_PLACE))

    def _try(self, candidates: list[Candidate]) -> Iterator[None]:
        rollout = self._rollout
        for candidate in candidates:
            deed, promise = rollout.test(candidate)
            if deed and promise > FAINT and deed.stop.to != THE_END:
                with rollout.excursion():
                    if rollout.play(candidate):
                        yield

    def _refused(self, place: int, count: int) -> list[Candidate]:
        """The likeliest commands that have never worked in a place, and its fatal directions."""
        known = self._known
        worked = {command for _, command in known.ways.row(place)}
        worked |= {deed.stop.command for deed in known.deeds.row(place).values()}

        def is_open(lead: Lead) -> bool:
            is_rare = len(known.heard[lead.signature]) < COMMON
            return is_rare and lead.weight >= 1 and lead.candidate.command not in worked

        leads = sorted(filter(is_open, known.leads.row(place).values()), key=lambda x: -x.weight)
        fatal = (remark.command for remark in known.remarks.row(place).values() if remark.fatal)
        ways = [plain(way) for way in fatal if way in DIRECTION_WORDS and way not in worked]
        return [*ways[:2], *(lead.candidate for lead in leads[:count])]
