"""Tools: each thing carried on each thing here, the likeliest pairs first."""

from collections.abc import Iterator

from lantern.search.actions.candidates import Candidate, fill, plain, suits
from lantern.search.actions.objects import Thing
from lantern.search.skills.base import Proposal, Situation, Skill

_ANY_TOOL, _EVERY_TOOL, _TOOL_NOT_HELD, _TARGET_HELD = 0.3, 2.3, 2.5, 1.0
_USUAL_TOOL, _RECEPTIVE, _DELIVERY = 0.8, 0.3, 1.4
_GROUND = Thing("ground")


class ToolUse(Skill):
    """One tool shows whether a thing has an answer of its own to a verb. If so, all are tried."""

    name = "tools"

    def propose(self, at: Situation) -> Iterator[Proposal]:
        if not (at.held and at.due):
            return
        yield Proposal(self._deliveries(at))
        yield Proposal(self._usual_uses(at))
        new_tools = [thing for thing in at.due if thing.held]
        for thing in at.things if new_tools else at.due:
            is_due = thing in at.due
            tools = [tool for tool in (at.held if is_due else new_tools) if tool is not thing]
            ceiling = at.ceiling - self.tried.doubt(thing) - _TARGET_HELD * thing.held
            if tools and ceiling > 0:
                yield Proposal(self._probes(thing, tools, ceiling))
                yield Proposal(self._on_receptive(thing, tools, ceiling))
                others = at.things if is_due else tools
                ceiling -= _EVERY_TOOL + self.tried.doubt(thing)
                yield Proposal(self._every_pair(thing, others, ceiling))

    def _deliveries(self, at: Situation) -> Iterator[Candidate]:
        """What has scored here with one thing may score with another, and so may dropping it."""
        once, scoring = self.tried.once, self.known.scoring.row(at.place)
        targets = {thing.phrase: thing for thing in at.things}
        for verb, phrase in list(scoring):
            if "{1}" in verb and phrase in targets:
                for tool in at.held:
                    if once(verb, at.place, phrase, tool.obj, tool.state, self.tried.lineage):
                        yield Candidate(
                            verb.format(phrase, tool.phrase), verb, targets[phrase], tool
                        )
        is_depot = any(verb == "drop {0}" for verb, _ in scoring)
        if is_depot or at.ceiling >= _DELIVERY:
            new = [tool for tool in at.held if self.known.once(("drop", at.place, tool.obj))]
            if is_depot or len(new) == 1 or (new and self._pays_for_dropping()):
                yield from (Candidate(f"drop {t.phrase}", "drop {0}", t) for t in new)

    def _pays_for_dropping(self) -> bool:
        self.sandbox.type("drop all")
        return self.sandbox.position().score != self.sandbox.here.score

    def _usual_uses(self, at: Situation) -> Iterator[Candidate]:
        """A key is for unlocking, a rope for tying and a spade for digging."""
        once = self.tried.once
        for tool in at.held:
            for template in self.catalog.uses_of(tool.obj):
                if template.verb == "dig" and once("dig", at.locale, tool.obj):
                    yield from (fill(template, _GROUND, tool), plain("dig"))
                for thing in at.things if tool in at.due else at.due:
                    cost = (
                        _USUAL_TOOL + template.cost / 3 + self.tried.doubt(thing) + 2 * thing.held
                    )
                    key = template.text, self.tried.name(thing), thing.state, tool.obj, tool.state
                    if cost <= at.ceiling and thing is not tool and once(*key):
                        yield fill(template, thing, tool)

    def _probes(self, thing: Thing, tools: list[Thing], ceiling: float) -> Iterator[Candidate]:
        ranking, name = self.tried.ranking("paired", self.name), self.tried.name(thing)
        first, again = ceiling - _ANY_TOOL, ceiling - _EVERY_TOOL
        groups = (("probe", name), first), (("probe", name, thing.state), again)
        for template in self.tried.untried(ranking, *groups):
            if suits(template, thing, self.context.finder.is_creature):
                yield fill(template, thing, self.rng.choice(tools))

    def _on_receptive(
        self, thing: Thing, tools: list[Thing], ceiling: float
    ) -> Iterator[Candidate]:
        known, tried = self.known, self.tried
        row = known.receptive.row(thing.phrase)
        for text in dict.fromkeys(text for text, said in row if not said or known.is_rare(said)):
            template = self.catalog.paired_by_text.get(text)
            if (
                template
                and _RECEPTIVE + template.cost / 3 + tried.weariness(text, thing) <= ceiling
            ):
                for tool in tools:
                    if tried.once(text, tried.name(thing), thing.state, tool.obj, tool.state):
                        yield fill(template, thing, tool)

    def _every_pair(self, thing: Thing, others: list[Thing], ceiling: float) -> Iterator[Candidate]:
        ranking, name = self.tried.ranking("paired", self.name), self.tried.name(thing)
        if ceiling < ranking.cheapest:
            return
        self.sandbox.work += len(others)
        for tool in others:
            if tool.obj and tool is not thing:
                cost = ceiling - _TOOL_NOT_HELD * (not tool.held)
                for template in self.tried.untried(
                    ranking, (("pair", name, tool.obj, tool.held), cost)
                ):
                    if suits(template, thing, self.context.finder.is_creature):
                        yield fill(template, thing, tool)
