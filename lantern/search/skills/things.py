"""Things: taking, opening and examining each, and then the grammar's dearer verbs."""

from collections.abc import Iterator

from lantern.search.actions.candidates import plain
from lantern.search.actions.objects import Thing
from lantern.search.simulation.positions import is_question
from lantern.search.skills.base import Proposal, Situation, Skill

_ME = Thing("me")
_ON_ONESELF, _BARE_VERB, _BARE_VERB_ANYWHERE = 4.5, 1.0, -1.0


class Things(Skill):
    """One verb with one thing, or with none."""

    name = "things"

    def propose(self, at: Situation) -> Iterator[Proposal]:
        if is_question(at.place):
            return
        tried = self.tried
        for thing in at.due:
            yield Proposal(tried.verbs_on(self.name, thing, at.ceiling))
        yield Proposal(tried.verbs_on(self.name, _ME, at.ceiling - _ON_ONESELF))
        here = (self.name, at.locale), at.ceiling - _BARE_VERB
        anywhere = self.name, at.ceiling - _BARE_VERB_ANYWHERE
        due = tried.untried(
            tried.ranking("bare", self.name), here, anywhere, *tried.in_new_facts(*here)
        )
        yield Proposal(plain(template.text) for template in due)
