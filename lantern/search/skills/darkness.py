"""Darkness: making a light, or else using the other senses."""

from collections.abc import Iterator

from lantern.search.actions.candidates import Candidate, plain
from lantern.search.actions.objects import Thing
from lantern.search.skills.base import Proposal, Situation, Skill

_LIGHTING = ("turn on {0}", "light {0}", "open {0}", "rub {0}", "wear {0}", "shake {0}")
_SENSES = ("listen", "smell", "feel around", "search", "wait", "turn on light", "open eyes")
_GROPING = ("take {0}", "touch {0}", "turn on {0}", "push {0}", "pull {0}", "open {0}")
_USUAL_FIXTURES = ("switch", "light", "lamp", "cord", "floor", "wall", "door")
_SENSING, _FUMBLING = -0.7, 0.5


class Darkness(Skill):
    """A dark room is a place like any other, but its things must be guessed from the text."""

    name = "darkness"

    def propose(self, at: Situation) -> Iterator[Proposal]:
        if not at.dark:
            return
        once, known = self.tried.once, self.known
        for thing in at.held:
            if once("light", thing.obj, thing.state, self.tried.lineage):
                yield Proposal(Candidate(v.format(thing.phrase), v, thing) for v in _LIGHTING)
                spells = (t for t in self.catalog.single if t.is_special and t.verb in known.hinted)
                yield Proposal(
                    Candidate(t.text.format(thing.phrase), t.text, thing) for t in spells
                )
        if at.place in known.lit:
            return
        if at.ceiling >= _SENSING and once("senses", at.place, at.seat):
            yield Proposal(map(plain, _SENSES))
        if at.ceiling >= _FUMBLING:
            fixtures = self.context.finder.nouns(" ".join(_USUAL_FIXTURES).encode())
            for word in (*known.words.row(at.place), *fixtures):
                if once("grope", at.place, word):
                    yield Proposal(Candidate(v.format(word), v, Thing(word)) for v in _GROPING)
