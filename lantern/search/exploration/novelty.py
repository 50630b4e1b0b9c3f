"""Whether an action has led somewhere new, and how much that is worth."""

import zlib

from lantern.common.game_commands import DIRECTION_WORDS
from lantern.search.simulation.memory_diff import address_of, cell_of, holds
from lantern.search.simulation.positions import is_question
from lantern.search.simulation.sandbox import Sandbox
from lantern.search.state.knowledge import Action, Kind, Knowledge

VALUE = {
    Kind.POINTS: 8,
    Kind.TAKE: 1.5,
    Kind.TRADE: 1.5,
    Kind.CHANGE: 1,
    Kind.POSTURE: 0.5,
    Kind.STOW: 0.2,
    Kind.DROP: 0.1,
    Kind.UNDO: 0.1,
    Kind.HARM: 0.1,
}
"""Of a first action of each kind. It pays the skill, and says how soon to go on from there."""
NEW_ROOM, NEW_QUESTION, NEW_REPLY, NEW_EVENT = 6, 2, 1.5, 0.6
_TALK = 0.3
"""Most of it only marks a topic as spoken of."""
_ONCE_REFUSED, _OWN_WORDS = 2, 1.5
"""Factors: for an action that had been refused, and for one that the story remarks on."""
_VALUES_PER_COMMAND, _VALUES_PER_CELL = 5, 16
_LONG_REMARK = 70
_MOST_COORDINATES, _MOST_STEPS = 4, 60


class Novelty:
    """Judges the action that the sandbox has just done, and remembers it."""

    def __init__(self, sandbox: Sandbox, knowledge: Knowledge) -> None:
        self._sandbox, self._known = sandbox, knowledge

    def judge(self, action: Action, facts: list[int], is_unheard: bool) -> tuple[object, float]:
        """A key for what is new, and its value: 0 if nothing is."""
        known, stop, kind = self._known, action.stop, action.kind
        news: list[object] = [stop.reward] if stop.gain > 0 else []
        news += [("place", stop.to)] if stop.moves else self._news_in(action, facts)
        if stop.command in DIRECTION_WORDS and not (stop.moves or stop.gain):
            return self._judge_step(stop.place, facts)
        news = [item for item in news if item not in known.seen]
        if not stop.moves:
            is_kept = kind in (Kind.TAKE, Kind.UNDO, Kind.STOW, Kind.POSTURE)
            if news or is_kept or stop.fact in known.seen:
                known.actions.put(action.home, stop.fact or stop.remark, action)
                if stop.fact and kind not in (Kind.TAKE, Kind.DROP, Kind.UNDO):
                    known.changes.put(stop.fact, None)
        if not news:
            return self._judge_reply(action) if is_unheard and not stop.moves else (None, 0)
        for item in news:
            known.seen.put(item, None)
        if " with " in action.candidate.verb and self._sandbox.rolled_dice():
            known.gambles.put(stop.identity, None)
        return news[0], self._value(action)

    def _judge_step(self, place: int, facts: list[int]) -> tuple[object, float]:
        """A walk that stays in the room may still lead somewhere."""
        known = self._known
        for fact in facts:
            if len(known.coordinates.row(place)) < _MOST_COORDINATES:
                known.coordinates.put(place, address_of(fact), None)
        here = known.whereabouts(place, self._sandbox.story.memory)
        key = "steps", place, len(self._sandbox.held())  # it is walked again with more in hand
        steps = len(known.values.row(key))
        if steps < _MOST_STEPS and known.values.put(key, zlib.crc32(here), None):
            return (*key, here), VALUE[Kind.CHANGE] / (1 + steps / 20)
        return None, 0

    def _judge_reply(self, action: Action) -> tuple[object, float]:
        """A known action is new again if the story answers it differently."""
        key = "replies", action.stop.command
        is_plain = action.kind in (Kind.DROP, Kind.STOW, Kind.TAKE, Kind.HARM)
        if is_plain or len(self._known.values.row(key)) >= _VALUES_PER_COMMAND:
            return None, 0
        self._known.values.put(key, action.signature, None)
        return ("reply", action.signature), NEW_EVENT

    def _value(self, action: Action) -> float:
        known, stop = self._known, action.stop
        if stop.gain <= 0 and stop.moves:
            return NEW_QUESTION if is_question(stop.to) else NEW_ROOM
        if action.kind is Kind.CHANGE and action.candidate.verb.startswith(("ask", "tell", "wait")):
            return _TALK if stop.command != "wait" else NEW_EVENT
        value = VALUE[action.kind]
        refusals = (
            known.refusals.row(home).get(stop.command) for home in (stop.place, action.home)
        )
        if value >= 1 and any(r and (r.firm or known.is_rare(r.signature)) for r in refusals):
            known.useful.put(stop.identity, None)
            value *= _ONCE_REFUSED
        first_line = self._sandbox.text.strip().partition(b"\n")[0]
        if len(first_line) >= _LONG_REMARK and len(known.heard.row(action.signature)) <= 1:
            value = max(value * _OWN_WORDS, VALUE[Kind.CHANGE])
        return value

    def _news_in(self, action: Action, facts: list[int]) -> list[object]:
        """The facts that are worth a fresh start, and have never been true before."""
        sandbox, known, kind = self._sandbox, self._known, action.kind
        base, parents = sandbox.start.snapshot.ram, sandbox.world.parents
        fresh = [fact for fact in facts if fact not in known.seen and not holds(fact, base)]
        if not fresh:
            return []
        # Anything can be dropped or thrown away, and a heap has many of one thing.
        is_disposal = kind in (Kind.DROP, Kind.STOW, Kind.HARM)
        said = ("" if is_disposal else action.stop.command, action.signature)
        most = 2 if is_disposal else _VALUES_PER_COMMAND if kind is Kind.TAKE else None
        if most is not None:
            if len(known.values.row(said)) >= most:
                return []
            known.values.put(said, action.stop.fact, None)
        return [
            fact
            for fact in fresh
            if (kind is Kind.TAKE and address_of(fact) in parents) or self._is_news(fact, action)
        ]

    def _is_news(self, fact: int, action: Action) -> bool:
        """A dial may be set many ways, but a counter's later values are no news."""
        values, cell = self._known.values, cell_of(fact)
        by_command = cell, action.stop.command
        is_move = address_of(fact) in self._sandbox.world.parents
        most = (
            _VALUES_PER_COMMAND if is_move and action.kind is not Kind.POSTURE else _VALUES_PER_CELL
        )
        if len(values.row(cell)) >= most or len(values.row(by_command)) >= _VALUES_PER_COMMAND:
            return False
        values.put(cell, fact, None)
        return values.put(by_command, fact, None)
