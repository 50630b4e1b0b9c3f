"""The commands that change the world here: one for each distinct effect."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from lantern.engine import replies
from lantern.engine.game import Game
from lantern.search.actions.candidates import KEYS, Candidate, answers_to, fill, fit, plain
from lantern.search.actions.objects import Thing
from lantern.search.actions.templates import NEVER, Template
from lantern.search.context import SearchContext, context_for
from lantern.search.results import Finding, Findings
from lantern.search.simulation.memory_diff import cell_of
from lantern.search.simulation.noise import sift
from lantern.search.simulation.positions import Change, is_question, room_of
from lantern.search.state.knowledge import COMMON

_WORK, _HARMLESS_WORK = 850_000, 22_000
_LIKELY, _CEILING, _PAIR_CEILING = 3.0, 4.0, 3.4
_HARMLESS = ("take", "open", "search", "move", "look", "turn", "switch")


def valid_actions(game: Game, harmless_only: bool = False) -> Findings:
    """Try the likeliest commands, in a fork, until a fixed amount of work is done."""
    context = context_for(game)
    before = context.simulated
    found, partial_list = context.run(lambda: _Finder(context).find(harmless_only)) or ([], True)
    return Findings(tuple(found), partial_list, context.simulated - before)


class _Finder:
    """Tries commands at one position, keeping the first for each effect."""

    def __init__(self, context: SearchContext) -> None:
        self._context, self._sandbox = context, context.sandbox
        self._found: dict[tuple[object, ...], Finding] = {}
        self._cut_short = False
        self._limit = float(_WORK)

    def find(self, harmless_only: bool) -> tuple[list[Finding], bool]:
        sandbox, finder = self._sandbox, self._context.finder
        if is_question(sandbox.here.place):
            self._try_all([] if harmless_only else map(plain, KEYS[:8]))
            return self._distinct(), False
        latest = sandbox.game.turn.text
        things = finder.survey(finder.nouns(sandbox.look() + b"\n" + latest.encode("latin-1")))
        singles = self._singles(things)
        if harmless_only:
            self._limit = sandbox.work + _HARMLESS_WORK
            self._try_all(c for cost, c in singles if cost < 2 and c.command.startswith(_HARMLESS))
        else:
            self._try_all(candidate for cost, candidate in singles if cost < _LIKELY)
            self._try_all(
                map(plain, (*answers_to(latest), *self._context.catalog.quoted_in(latest)[:4]))
            )
            self._try_pairs(things)
            self._try_all(map(plain, ("take all", "drop all")))
            self._try_all(candidate for cost, candidate in singles if _LIKELY <= cost < _CEILING)
        return self._distinct(), self._cut_short

    def _singles(self, things: list[Thing]) -> list[tuple[float, Candidate]]:
        catalog, is_creature = self._context.catalog, self._context.finder.is_creature
        costed = [(0.5, plain(direction)) for direction in catalog.directions]
        costed += ((template.cost, plain(template.text)) for template in catalog.bare)
        for thing in things:
            scenery = 0 if thing.obj else 0.9
            for template in catalog.single:
                cost = template.cost + scenery + fit(template, thing, is_creature)
                costed += [(cost, fill(template, thing))] if cost < _CEILING else []
        return sorted(costed, key=lambda pair: pair[0])

    def _try_pairs(self, things: list[Thing]) -> None:
        """Try each verb on each thing with one tool. If that tells, vary the tool, or the thing."""
        catalog, is_creature = self._context.catalog, self._context.finder.is_creature
        tools = [thing for thing in things if thing.held]
        probes = []
        for template in (t for t in catalog.paired if t.cost < _PAIR_CEILING):
            targets = [thing for thing in things if fit(template, thing, is_creature) < NEVER]
            for turn, thing in enumerate(targets):
                if others := [tool for tool in tools if tool is not thing]:
                    tool = others[-turn % len(others)]
                    probes.append((template, thing, tool, *self._try(fill(template, thing, tool))))
        replies_heard = Counter(reply for _, reply in {(probe[1], probe[-1]) for probe in probes})
        spread: set[tuple[Template, Thing]] = set()
        for template, thing, tool, worked, signature in probes:
            if worked or replies_heard[signature] < COMMON:
                self._try_all(fill(template, thing, x) for x in tools if x not in (thing, tool))
            if worked and " with " in template.text and (template, tool) not in spread:
                spread.add((template, tool))
                self._try_all(fill(template, x, tool) for x in things if x not in (thing, tool))
            if worked and template.verb == "put":
                self._try(fill(template, thing, Thing("all")))
        for tool in tools:
            self._try_all(
                fill(t, thing, tool) for t in catalog.uses_of(tool.obj) for thing in things
            )

    def _try_all(self, candidates: Iterable[Candidate]) -> None:
        for candidate in candidates:
            self._try(candidate)

    def _try(self, candidate: Candidate) -> tuple[bool, int]:
        """Returns whether the command had an effect of its own, and its reply's signature."""
        sandbox = self._sandbox
        if sandbox.work > self._limit:
            self._cut_short = True
            return False, 0
        change = sandbox.attempt(candidate.command)
        signature = sandbox.signature(sandbox.text)
        if change is None or sandbox.opened_menu():
            return False, signature
        facts = sift(
            sandbox, change.facts, candidate.verb, candidate.target.phrase or candidate.verb
        )
        effect = (change.place, change.gain, signature * (change.died or change.over), *facts)
        if effect in self._found:
            return False, signature
        if "all" in candidate.command.split() and not any(sandbox.handling(facts)):
            return False, signature
        self._found[effect] = _describe(
            self._context, candidate.command, change._replace(facts=facts)
        )
        return bool(facts), signature

    def _distinct(self) -> list[Finding]:
        """The findings that still differ, now that more is known of what is noise."""
        distinct: dict[tuple[object, ...], Finding] = {}
        nothing = (self._sandbox.here.place, 0, 0)
        for effect, finding in self._found.items():
            facts = tuple(f for f in finding.facts if cell_of(f) not in self._context.stats.noise)
            distinct.setdefault((*effect[:3], *facts), replace(finding, facts=facts))
        return [finding for effect, finding in distinct.items() if effect != nothing]


def _describe(context: SearchContext, command: str, change: Change) -> Finding:
    sandbox = context.sandbox
    text = replies.readable(sandbox.text)
    gained, lost, destroyed = sandbox.handling(change.facts)
    moved = room_of(change.place) != room_of(sandbox.here.place)
    dark = sandbox.position().dark if moved or sandbox.here.dark else False
    return Finding(
        command, text, change.place, moved, dark, change.gain, change.died, change.over,
        len(gained), len(lost), len(destroyed), tuple(change.facts),
    )  # fmt: skip
