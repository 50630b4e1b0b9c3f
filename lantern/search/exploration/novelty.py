"""Discovery: whether a deed has led somewhere new, and how soon that should be followed up."""

from lantern.search.context import SearchContext
from lantern.search.exploration.watched_variables import WatchedVariables
from lantern.search.simulation.memory_diff import address_of, cell_of, holds
from lantern.search.state.knowledge import COMMON, Deed, Kind, Knowledge

FAINT = 0.45
"""A promise up to this is worth keeping, but not worth going on from at once."""
_NEW_PLACE, _NEW_ON_THE_WAY, _FULLEST_SETTING, _OTHER_SETTING = 8, 3, 1.5, 0.4
_NEW_REPLY, _MORE_CHANGES, _TALK, _MOST_CHANGES = 1.5, 0.6, 0.3, 8
_PROMISE = {Kind.POINTS: 8, Kind.CHANGE: 1, Kind.TRADE: 1.5, Kind.TAKE: 1, Kind.PLACE: 0.2}
"""Three times as much if some code asks about the effect."""
_VALUES_PER_COMMAND, _VALUES_PER_CELL = 5, 16


class Novelty:
    """Judges the deed that the sandbox has just done, and remembers it."""

    def __init__(
        self, context: SearchContext, knowledge: Knowledge, watch: WatchedVariables
    ) -> None:
        self._sandbox, self._wanted = context.sandbox, context.clues.wanted
        self._known, self._watch = knowledge, watch

    def judge(self, deed: Deed, facts: list[int]) -> tuple[object, float]:
        """A key for what is new, and its promise: 0 if nothing is."""
        known, stop = self._known, deed.stop
        news: list[object] = [stop.reward] if stop.gain > 0 else []
        stowed = deed.kind is Kind.PLACE and stop.fact & 0xFF != stop.place & 0xFF
        if stop.moves:
            news += [("place", stop.to), *self._by_the_way(deed, facts)]
        else:
            news += self.news_in(deed, facts)
            if news or stowed or deed.kind in (Kind.TAKE, Kind.UNDO) or stop.fact in known.facts:
                known.deeds.put(deed.home, stop.fact or hash(stop.reward), deed)
        news = [item for item in news if item not in known.facts]
        for item in news:
            known.facts.put(item, None)
        changed = dict.fromkeys(map(self._sandbox.world.variable_of, facts))
        wanted, setting = not self._wanted.isdisjoint(changed), None
        if wanted and deed.kind is not Kind.HARM and (news or stowed or deed.kind != Kind.PLACE):
            self._watch.look()
            setting = self._watch.new_setting(changed, stop.to)
        if news:
            self._note_milestone(deed)
            if " with " in deed.verb and self._sandbox.rolled_dice():
                known.gambles.put(stop.identity, None)
            return news[0], self._promise(deed, news, wanted)
        if setting:
            return setting[0], _FULLEST_SETTING if setting[1] else _OTHER_SETTING
        return None, 0

    def judge_context(
        self, deed: Deed, changes: set[int], is_unheard: bool
    ) -> tuple[object, float]:
        """A known deed is new again with a new reply, or on top of more changes than before."""
        known, stop = self._known, deed.stop
        most, count = known.most_changes.get(stop.fact, 0), len(changes - {stop.fact})
        if deed.kind is not Kind.UNDO:
            known.changes.put(stop.fact, None)
        if (
            is_unheard
            and len(known.values.row(replies := ("replies", stop.command))) < _VALUES_PER_COMMAND
        ):
            signature = self._sandbox.signature(self._sandbox.text)
            known.values.put(replies, signature, None)
            return ("reply", signature), _NEW_REPLY
        if most < count <= _MOST_CHANGES and stop.fact in known.facts and not stop.portable:
            known.most_changes.put(stop.fact, count)
            return ("changes", stop.fact, count), _MORE_CHANGES
        return None, 0

    def _promise(self, deed: Deed, news: list[object], wanted: bool) -> float:
        if deed.stop.moves and deed.stop.gain <= 0:
            return _NEW_PLACE if ("place", deed.stop.to) in news else _NEW_ON_THE_WAY
        if deed.kind is Kind.CHANGE and deed.verb.startswith(("ask", "tell")) and not wanted:
            return _TALK  # most of it only marks a topic as spoken of
        return _PROMISE.get(deed.kind, 0.1) * (3 if wanted else 1)

    def _note_milestone(self, deed: Deed) -> None:
        """A milestone scores, or works after having been refused."""
        known, stop = self._known, deed.stop
        leads = (known.leads.row(home).get(stop.command) for home in (stop.place, deed.home))
        was_refused = stop.command in known.refusals.row(stop.place) or (
            deed.kind in (Kind.CHANGE, Kind.TAKE, Kind.TRADE)
            and any(lead and len(known.heard[lead.signature]) < COMMON for lead in leads)
        )
        said = self._sandbox.signature(self._sandbox.text)
        if (stop.gain > 0 or was_refused) and known.once(("milestone", stop.command, said)):
            known.milestones.put(stop.identity, None)

    def _by_the_way(self, deed: Deed, facts: list[int]) -> list[int]:
        """What a walk has changed that some code asks about, such as the turns of a chain."""
        world = self._sandbox.world
        states = (
            f for f in facts if address_of(f) not in world.parents and f not in self._known.facts
        )
        return [
            fact
            for fact in states
            if world.variable_of(fact) in self._wanted
            and fact & 0xFF != deed.stop.to & 0xFF
            and self._is_news(fact, deed)
        ]

    def news_in(self, deed: Deed, facts: list[int]) -> list[object]:
        """The facts of a deed that are worth a fresh start, and have never been true before."""
        sandbox, known = self._sandbox, self._known
        base, parents = sandbox.start.snapshot.ram, sandbox.world.parents
        fresh = [fact for fact in facts if fact not in known.facts and not holds(fact, base)]
        said = (deed.stop.command, sandbox.signature(sandbox.text))
        if deed.kind is Kind.TAKE and len(known.values.row(said)) >= _VALUES_PER_COMMAND:
            return []  # the same thing again, to one more of a heap of things
        if fresh:
            known.values.put(said, deed.stop.fact, None)
        if fresh and deed.kind in (Kind.PLACE, Kind.HARM):
            # Anything can be dropped or thrown away. It matters if the game makes a remark.
            remark = ("remark", sandbox.signature(sandbox.text))
            if len(known.values.row(remark)) >= 2:
                return []
            known.values.put(remark, deed.stop.fact, None)
        return [
            fact
            for fact in fresh
            if (deed.kind is Kind.TAKE and address_of(fact) in parents) or self._is_news(fact, deed)
        ]

    def _is_news(self, fact: int, deed: Deed) -> bool:
        """A dial may be set many ways, but a counter's later values are no news."""
        values, cell = self._known.values, cell_of(fact)
        by_command = cell, "" if deed.stop.moves else deed.stop.command
        most = (
            _VALUES_PER_COMMAND
            if address_of(fact) in self._sandbox.world.parents
            else _VALUES_PER_CELL
        )
        if len(values.row(cell)) >= most or len(values.row(by_command)) >= _VALUES_PER_COMMAND:
            return False
        values.put(cell, fact, None)
        return values.put(by_command, fact, None)
