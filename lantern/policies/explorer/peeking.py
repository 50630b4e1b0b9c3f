"""The explorer's agenda when it may look one command ahead."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from lantern.agent.memory import RoomId, Ways
from lantern.agent.policy import Context
from lantern.common.game_commands import DIRECTIONS, normalise
from lantern.common.replies import not_understood
from lantern.policies.explorer.agenda import TAKING, AgendaItem
from lantern.policies.explorer.cues import shuts_behind
from lantern.policies.explorer.habits import LIGHTS, held, spelled
from lantern.protocol import Effect, Move, Status

POINTS, NEW_ROOM, DARK_ROOM = 100.0, 10.0, 2.0
ANY_CHANGE, WASTE, UNDOING = 3.0, 0.8, 0.1
WRITTEN_FOR_IT = 2.5
"""Multiplies the value of a command whose reply is long and like no other."""
_BY_VERB = {
    "open|unlock|turn on|switch on|light|stand|exit|get (up|out|off)": 11.0,
    "move|search|look (under|behind)|push|pull|press|kill|attack": 8.0,
    "read|examine|wear|talk|ask": 4.0,
    "break|cut|burn|eat|drink|sit|lie|enter|get (on|in)": 1.5,
    "close|lock|drop|turn off|switch off|extinguish|remove|take off": UNDOING,
}

# A list that the server cut short took all the work that it allows, up to three seconds' worth.
FIRST_COSTLY_LISTS = 6.0
COSTLY_LISTS_PER_MOVE = 0.12
KEPT_FOR_NEW_ROOMS = 2.0
IDLE_DOUBT = 0.34
"""How much a move with no effect raises `doubt`. Each further one in a row raises it less."""


@dataclass
class Survey:
    """What each command would do in a room, as of the last time that the server was asked."""

    effects: dict[str, Effect] = field(default_factory=dict)
    doubt: float = 1.0
    """How likely the list is to be out of date. At 1 the server is asked for a new one."""
    description: str = ""
    finds: int = 0
    """How many things the player had picked up by the latest visit."""
    placed: set[str] = field(default_factory=set)
    """The words for things that a model has put somewhere here."""

    def is_to_take(self, effect: Effect) -> bool:
        return _is_taking(effect) and not self.undoes_placing(effect)

    def undoes_placing(self, effect: Effect) -> bool:
        words = set(effect.action.split()[1:])
        return effect.gained > 0 and bool(self.placed) and bool(words & {*self.placed, "all"})


class Peeking:
    """Values each valid action by what it would do, and by whether that has been seen before."""

    def __init__(self, context: Context, ways: Ways) -> None:
        self._tools, self._map, self._ways = context.tools, context.atlas, ways
        self._advisor = context.advisor
        self._surveys: dict[RoomId, Survey] = {}
        self._idle_moves = 0
        self._credit = FIRST_COSTLY_LISTS
        self._facts: set[int] = set()
        self._played: Counter[str] = Counter()
        self._wordings: dict[str, set[str]] = {}
        self._ever_held: set[str] = set()
        self._dark_trips: Counter[tuple[RoomId, str]] = Counter()
        self._has_light = self._just_took = self._was_to_gain = self._is_score_full = False
        self._inventory: tuple[str, ...] = ()

    async def update(self, status: Status) -> None:
        room = status.loc_id
        self._has_light = bool(held(status.inventory, LIGHTS))
        self._is_score_full = 0 < (status.max_score or 0) <= (status.score or 0)
        self._ever_held.update(item.partition(" (")[0] for item in status.inventory)
        finds = len(self._ever_held)
        reserve = KEPT_FOR_NEW_ROOMS if room in self._surveys else 0
        survey = self._surveys.setdefault(room, Survey())
        if self._was_to_gain and status.inventory == self._inventory:  # its hands are full
            survey.effects = {c: e for c, e in survey.effects.items() if not _is_taking(e)}
        self._inventory, self._was_to_gain = status.inventory, False
        has_changed = (survey.finds, survey.description) != (finds, status.description)
        is_packing = self._just_took and any(map(survey.is_to_take, survey.effects.values()))
        if is_packing or not (has_changed or survey.doubt >= 1):
            return
        if self._credit >= 1 + reserve:
            valid = await self._tools.valid_actions()
            self._credit -= valid.partial
            # A command for "all" goes stale as soon as one of the things has been handled.
            single = (effect for effect in valid.effects if "all" not in effect.action.split())
            survey.effects = {normalise(effect.action): effect for effect in single}
        else:
            await self._glance(status, survey)
        survey.doubt, survey.finds, survey.description = 0, finds, status.description
        await self._add_take_all(survey)
        for command, effect in survey.effects.items():
            self._wordings.setdefault(_wording(effect), set()).add(command)
            if effect.moved and not effect.died and effect.score_change >= 0:
                self._ways.add(room, command, effect.loc_id)

    def options(self, room: RoomId) -> Iterator[AgendaItem]:
        survey = self._surveys.get(room)
        if survey is None:
            if room in self._map.places:
                yield AgendaItem(TAKING, "look", "I have not searched that room")
            return
        finds = len(self._ever_held) - survey.finds
        if finds and room != self._map.here:
            yield AgendaItem(min(finds, 4), "look", "I have picked things up since I was there")
        for command, effect in survey.effects.items():
            is_left = survey.undoes_placing(effect) and not effect.score_change
            if not is_left and (option := self._option(room, command, effect)):
                yield option

    def leave(self, room: RoomId, items: Iterable[str]) -> None:
        """Do not pick these up again, except for points: someone put them there for a reason."""
        words = re.findall("[a-z-]{3,}", " ".join(items).lower())
        self._surveys.setdefault(room, Survey()).placed.update(words)

    def cross_off(self, room: RoomId, command: str) -> None:
        if room in self._surveys:
            self._surveys[room].effects.pop(command, None)

    def record(self, origin: RoomId, move: Move) -> None:
        command = normalise(move.action)
        self._credit += COSTLY_LISTS_PER_MOVE
        self._played[command] += not (move.moved and command in DIRECTIONS)
        is_idle = not move.score_change and not move.moved
        is_idle &= command in ("wait", "look", "inventory") or not_understood(move.text)
        self._idle_moves = self._idle_moves + 1 if is_idle else 0
        if move.moved and move.loc_id is None:
            self._dark_trips[origin, command] += 1
        self._just_took = command.startswith("take ") and command != "take all" and not move.moved
        self._was_to_gain = False
        if survey := self._surveys.get(origin):
            effect = survey.effects.get(command)
            self._was_to_gain = self._just_took and effect is not None and _is_taking(effect)
            self._facts.update(effect.changes if effect else ())
            if effect and move.moved:
                survey.effects[command] = effect.model_copy(update={"loc_id": move.loc_id})
            is_idle |= effect is None and (move.failed or command.startswith(("examine ", "read ")))
            if not move.moved or move.score_change:
                survey.doubt += IDLE_DOUBT / (1 + self._idle_moves // 4) if is_idle else 1
                self.cross_off(origin, command)
        if move.moved:
            self._surveys.pop(None, None)

    async def _glance(self, status: Status, survey: Survey) -> None:
        """Make a cheap substitute for the valid actions, by peeking at exits, suggestions and
        taking.
        """
        for command in (*DIRECTIONS, *map(normalise, status.suggested_interactions)):
            move = await self._tools.try_peek(spelled(command))
            is_untried = command not in DIRECTIONS and command not in status.outcomes_here
            if move and (move.moved or move.score_change or is_untried):
                survey.effects[command] = _as_effect(move)
        for command in (f"take {thing}" for thing in status.visible_objects):
            move = await self._tools.try_peek(command)
            if move and (move.score_change or "Taken" in move.text):
                survey.effects[command] = _as_effect(move)

    async def _add_take_all(self, survey: Survey) -> None:
        takes = [effect for effect in survey.effects.values() if _is_taking(effect)]
        if len(takes) > 1 and "take all" not in survey.effects:
            move = await self._tools.try_peek("take all")
            if move and (taken := len(re.findall(r": (?:Taken|Removed)", move.text))) > 1:
                survey.effects["take all"] = _as_effect(move).model_copy(update={"gained": taken})

    def _option(self, room: RoomId, command: str, effect: Effect) -> AgendaItem | None:
        repeats = self._played[command]
        if effect.died or effect.score_change < 0:
            return None
        if effect.score_change and self._is_score_full:
            return None
        if effect.score_change:
            value = POINTS + effect.score_change + effect.gained
            return AgendaItem(TAKING - 1 if effect.game_over else value, command, "it scores")
        if effect.game_over:
            return None
        if room is None and effect.loc_id is not None:
            is_new = effect.loc_id not in self._map.places
            value = NEW_ROOM + is_new if effect.moved else 2 * NEW_ROOM
            return AgendaItem(value, command, "it ends the darkness")
        if effect.moved:
            return self._exit(room, command, effect)
        if effect.changes and self._facts.issuperset(effect.changes):
            return None
        if _is_taking(effect):
            value = TAKING + effect.gained if command == "take all" else TAKING / (1 + repeats) ** 4
            value *= 2 if held([command], LIGHTS) and not repeats else 1  # before hands are full
            return AgendaItem(value, command, "it picks something up")
        value = self._worth_of_change(command, effect)
        if self._advisor.available and (effect.lost or value == UNDOING):
            return None  # a model may yet think of a use for the thing
        return AgendaItem(value / (1 + repeats) ** 2, command, "it changes something new")

    def _exit(self, room: RoomId, command: str, effect: Effect) -> AgendaItem | None:
        to = self._ways.out_of(room).get(command, effect.loc_id)  # a light may have shown it since
        if to is not None:
            is_new = to not in self._map.places
            value = DARK_ROOM if shuts_behind(effect.text) else NEW_ROOM
            return AgendaItem(value, command, "it leads to a new room") if is_new else None
        if self._dark_trips[room, command] > self._has_light:
            return None
        value = NEW_ROOM - 1 if self._has_light and room is not None else DARK_ROOM
        return AgendaItem(value, command, "it leads somewhere dark")

    def _worth_of_change(self, command: str, effect: Effect) -> float:
        by_verb = (value for verbs, value in _BY_VERB.items() if re.match(rf"({verbs})\b", command))
        value = next(by_verb, ANY_CHANGE)
        if effect.lost:
            value = min(value, WASTE)
        elif " with " in command and not command.startswith(("unlock", "kill")):
            value = min(value, ANY_CHANGE)
        wording = _wording(effect)
        if len(wording) > 50 and len(self._wordings[wording]) == 1:
            value = max(value, min(value * WRITTEN_FOR_IT, 0.7 * NEW_ROOM))
        return value


def _is_taking(effect: Effect) -> bool:
    return effect.action.startswith("take ") and effect.gained > 0


def _wording(effect: Effect) -> str:
    """The reply's first line, in a form that is the same whichever things it is about."""
    line = re.sub(r"^\(.*\)\s*", "", effect.text).partition("\n")[0].lower()
    return " ".join(w for w in re.findall("[a-z]+", line) if w not in effect.action.split())


def _as_effect(move: Move) -> Effect:
    shared = move.model_dump(include=set(Effect.model_fields))
    return Effect(**shared, gained=int(move.action.startswith("take ") and not move.failed))
