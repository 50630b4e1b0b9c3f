"""The commands that change the world here: one for each distinct effect."""

from collections import Counter
from collections.abc import Iterable, Sequence

from lantern.engine import replies
from lantern.engine.forks import allow_cpu
from lantern.protocol import Effect, ValidActions
from lantern.search.actions.candidates import KEYS, Candidate, answers_to, fill, fit, plain
from lantern.search.actions.objects import Thing
from lantern.search.actions.templates import NEVER, Template
from lantern.search.batch import Batch
from lantern.search.simulation.memory_diff import cell_of
from lantern.search.simulation.noise import sift
from lantern.search.simulation.positions import Change, is_question, room_of

_WORK, _HARMLESS_WORK = 900_000, 24_000
_LIKELY, _CEILING, _PAIR_CEILING = 3.0, 4.0, 3.4
_HARMLESS = ("take", "open", "search", "move", "look", "turn", "switch")
_COMMON = 3
"""A reply that this many different things have given is not any one's own."""
_MOST_ACTIONS, _LONGEST_TEXT = 100, 400


def find_valid_actions(
    harmless_only: bool, visited: frozenset[int], after: Sequence[str], batch: Batch
) -> ValidActions:
    """Try the likeliest commands until a fixed amount of work is done."""
    if after:
        batch.sandbox.settle()
        for command in after:
            allow_cpu()
            batch.sandbox.game.play(command)
        batch.sandbox.begin(batch.note, batch.known)
    found, is_partial = _Finder(batch, visited).find(harmless_only)
    found.sort(key=lambda it: (it.died, it.repeated_points - it.score_change, bool(it.lost)))
    effects = tuple(found[:_MOST_ACTIONS])
    actions = tuple(effect.action for effect in effects)
    return ValidActions(
        actions=actions, effects=effects, partial=is_partial or effects != (*found,)
    )


class _Finder:
    """Tries commands at one position, keeping the first for each effect."""

    def __init__(self, batch: Batch, visited: frozenset[int]) -> None:
        self._batch, self._sandbox, self._visited = batch, batch.sandbox, visited
        self._found: dict[tuple[object, ...], Effect] = {}
        self._cut_short = False
        self._limit = float(_WORK)

    def find(self, harmless_only: bool) -> tuple[list[Effect], bool]:
        sandbox, finder = self._sandbox, self._batch.finder
        if is_question(sandbox.here.place):
            self._try_all([] if harmless_only else map(plain, KEYS[:8]))
            return self._distinct(), False
        latest = sandbox.game.turn.text
        things = finder.things(
            finder.nouns(sandbox.look() + b"\n" + latest.encode("latin-1", "replace"))
        )
        singles = self._singles(things)
        if harmless_only:
            self._limit = sandbox.work + _HARMLESS_WORK
            self._try_all(c for cost, c in singles if cost < 2 and c.command.startswith(_HARMLESS))
        else:
            self._try_all(candidate for cost, candidate in singles if cost < _LIKELY)
            self._try_all(
                map(plain, (*answers_to(latest), *self._batch.catalog.quoted_in(latest)[:4]))
            )
            self._try_pairs(things)
            self._try_all(map(plain, ("take all", "drop all")))
            self._try_all(candidate for cost, candidate in singles if _LIKELY <= cost < _CEILING)
        return self._distinct(), self._cut_short

    def _singles(self, things: list[Thing]) -> list[tuple[float, Candidate]]:
        catalog, is_creature = self._batch.catalog, self._batch.finder.is_creature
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
        catalog, is_creature = self._batch.catalog, self._batch.finder.is_creature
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
            if worked or replies_heard[signature] < _COMMON:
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
        effect = (change.place, change.gain, signature if change.died or change.over else 0, *facts)
        if effect in self._found:
            return False, signature
        if "all" in candidate.command.split() and not any(sandbox.handling(facts)):
            return False, signature
        self._found[effect] = self._describe(candidate.command, change._replace(facts=facts))
        return bool(facts), signature

    def _describe(self, command: str, change: Change) -> Effect:
        sandbox = self._sandbox
        gained, lost, destroyed = sandbox.handling(change.facts)
        moved, position = room_of(change.place) != room_of(sandbox.here.place), sandbox.position()
        room = None if position.dark else room_of(change.place) or None
        return Effect(
            action=command,
            text=replies.readable(sandbox.text)[:_LONGEST_TEXT],
            score_change=change.gain,
            repeated_points=0 if position.rewards else max(0, change.gain),
            moved=moved,
            loc_id=room,
            new_room=room is not None and room not in self._visited,
            died=change.died,
            game_over=change.over,
            gained=len(gained),
            lost=len(lost),
            destroyed=len(destroyed),
            changes=tuple(change.facts),
        )

    def _distinct(self) -> list[Effect]:
        """The effects that still differ, now that more is known of what is noise."""
        distinct: dict[tuple[object, ...], Effect] = {}
        nothing = (self._sandbox.here.place, 0, 0)
        for key, effect in self._found.items():
            facts = tuple(it for it in effect.changes if cell_of(it) not in self._batch.known.noise)
            distinct.setdefault((*key[:3], *facts), effect.model_copy(update={"changes": facts}))
        return [effect for key, effect in distinct.items() if key != nothing]
