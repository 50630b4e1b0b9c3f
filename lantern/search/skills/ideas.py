"""Ideas: the commands of a model or another caller, tried wherever they apply."""

from collections.abc import Iterator

from lantern.search.actions.candidates import Candidate, naming
from lantern.search.simulation.positions import is_question
from lantern.search.skills.base import Proposal, Situation, Skill

_FOR_THIS_ROOM, _FOR_ANYWHERE, _NAMES_NOTHING = -3.0, -2.0, -1.0


class Ideas(Skill):
    """An idea is kept, and tried again in any position that brings it a fact it has not met."""

    name = "ideas"

    def propose(self, at: Situation) -> Iterator[Proposal]:
        ideas = self.known.ideas
        if not ideas:
            return
        here = [(idea, _FOR_THIS_ROOM) for idea in ideas.row(at.place)]
        anywhere = [(idea, _FOR_ANYWHERE) for idea in ideas.row(0)]
        self.sandbox.work += 2 * (len(here) + len(anywhere))
        for idea, cost in here + anywhere:
            first = self._candidate(idea[0], at)
            if cost == _FOR_ANYWHERE and not first.target.phrase:
                if self.context.finder.objects_of(idea[0]) and not is_question(at.place):
                    continue
                cost = _NAMES_NOTHING
            if self.tried.is_due(("idea", at.place, idea), cost, at.ceiling):
                if len(idea) == 1:
                    yield Proposal([first])
                else:
                    yield Proposal(steps=[self._candidate(c, at) for c in idea], may_move=True)

    def _candidate(self, command: str, at: Situation) -> Candidate:
        return naming(command, self.context.finder.named_in(command, at.things))
