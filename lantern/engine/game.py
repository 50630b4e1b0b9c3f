"""The game as a player meets it: whole replies, the room's title, darkness and endings."""

from dataclasses import dataclass, replace
from functools import cached_property

from lantern.common.game_commands import is_meta
from lantern.engine import replies
from lantern.engine.emulator import ESCAPE, Emulator
from lantern.engine.forks import in_fork
from lantern.engine.gauges import Gauges
from lantern.engine.grammar import Grammar, read_grammar
from lantern.engine.story import Story
from lantern.engine.turn import DARKNESS, HaltedError, Scene, Turn

_MOST_KEYS = 8


@dataclass(frozen=True)
class _Sight:
    """The room as the player last saw it."""

    room: int
    name: str
    lit: bool
    in_status_line: bool = False


class Game:
    """One game, in the worker or in a fork of it."""

    def __init__(self, story: Story, seed: int | None) -> None:
        self.emulator = Emulator(story, seed)
        self.history: list[str] = []
        self._titles: dict[int, str] = {}
        self._sight = _Sight(0, "", lit=False)
        text, keys = self._pass_title_pages(replies.readable(self.emulator.opening))
        self.gauges = Gauges(self.emulator)
        self.turn = self._observe(text, keys, over=False)

    @cached_property
    def grammar(self) -> Grammar:
        return read_grammar(self.emulator.story)

    def play(self, command: str) -> Turn:
        """Play a command that `commands.clean` has passed."""
        emulator = self.emulator
        asked_at = emulator.prompt
        text, typed = replies.readable(emulator.send(command)), [command]
        if emulator.awaiting_key and self._in_menu(command, text):
            text = self._leave_menu(text, typed)
        if emulator.halted and not emulator.has_quit:
            raise HaltedError
        over = self._has_ended(text, asked_at)
        if emulator.awaiting_key and not over:
            for _ in range(in_fork(lambda: self._keys_to_ending(asked_at), 0)):
                typed.append("")
                text, over = f"{text}\n\n{replies.readable(emulator.send(''))}".strip(), True
        self.history.append(command)
        self.gauges.scoring.update(text if over else None)
        if self.gauges.are_missing and len(self.history) <= _MOST_KEYS and not over:
            self.gauges = Gauges(
                emulator, self.gauges.scoring
            )  # it may have opened with a question
        self.turn = self._observe(text, typed, over)
        if over:
            full = self.turn.score is not None and self.turn.score == self.gauges.max_score
            won = emulator.known_victory() or replies.announces_victory(text)
            self.turn = replace(self.turn, won=won or (full and not self.turn.died))
        return self.turn

    def stated_score(self) -> int | None:
        """The score in the story's own words, or None if it gives none here. Nothing moves.

        The words are the reply to `score`, else the status line; or the ending, once it is over.
        """
        return self.gauges.scoring.stated(self.turn.text if self.turn.game_over else None)

    def scene(self) -> Scene:
        """What `look` and `inventory` would print. The game does not move."""
        return Scene(self._ask("look"), self._ask("inventory"))

    def _ask(self, command: str) -> str:
        def ask() -> str:
            for _ in range(_MOST_KEYS):
                if self.emulator.awaiting_key:
                    self.emulator.send("")
            return replies.readable(self.emulator.send(command))

        return "" if self.emulator.halted else in_fork(ask, "")

    def _pass_title_pages(self, text: str) -> tuple[str, list[str]]:
        keys: list[str] = []
        page = text
        while len(keys) < _MOST_KEYS and not self.emulator.halted:
            if not (self.emulator.awaiting_key or replies.asks_for_return(page)):
                break
            keys.append(" " if "SPACE" in page[-80:].upper() else "")
            page = replies.readable(self.emulator.send(keys[-1]))
            text = f"{text}\n\n{page}".strip()
        return text, keys

    def _in_menu(self, command: str, text: str) -> bool:
        """A menu swallows commands for ever. A mere pause is left for the player's next move."""
        return replies.is_menu(self.emulator.status_line, text.encode("latin-1")) or is_meta(
            command
        )

    def _leave_menu(self, text: str, typed: list[str]) -> str:
        for key in [ESCAPE, ESCAPE, "q", "q"] * 2:
            if not self.emulator.awaiting_key or self.emulator.halted:
                break
            typed.append(key)
            text = f"{text}\n\n{replies.readable(self.emulator.send(key))}".strip()
        return text

    def _has_ended(self, text: str, asked_at: int) -> bool:
        # Help text can mention RESTART and QUIT too, but returns to the usual prompt.
        new_question = self.emulator.prompt != asked_at
        return self.emulator.has_quit or (new_question and replies.asks_to_restart(text))

    def _keys_to_ending(self, asked_at: int) -> int:
        """How many key presses, which change no score, lie before the ending; or 0."""
        read_score = self.gauges.scoring.read_quickly
        score = read_score()
        for keys in range(1, _MOST_KEYS + 1):
            text = replies.readable(self.emulator.send(""))
            if self._has_ended(text, asked_at):
                return keys if read_score() == score else 0
            if not self.emulator.awaiting_key:
                break
        return 0

    def _observe(self, text: str, typed: list[str], over: bool) -> Turn:
        came_from = self._sight.room
        if not over:
            self._sight = self._look_around(text)
        elif (room := self.gauges.room()) in self._titles:
            self._sight = _Sight(room, self._titles[room], lit=True)
        sight, scoring = self._sight, self.gauges.scoring
        return Turn(
            text=text,
            score=scoring.latest,
            max_score=scoring.maximum,
            score_note=scoring.note(),
            room=sight.room if sight.lit and sight.room else None,
            room_name=sight.name,
            relocated=sight.room != came_from,
            dark=not sight.lit,
            died=replies.announces_death(text),
            game_over=over,
            awaiting_key=self.emulator.awaiting_key and not over,
            typed=tuple(typed),
        )

    def _look_around(self, text: str) -> _Sight:
        """Name the room and judge its light, peeking a `look` only if the reply leaves doubt."""
        room, before = self.gauges.room(), self._sight
        name = self._titles.get(room) or self.emulator.story.name(room)
        status_line = self.emulator.status_line.decode("latin-1")
        if not replies.mentions_darkness(text):
            renamed = before.in_status_line and status_line and name not in status_line
            if room == before.room and before.lit and not renamed:
                return before
            if name and name in map(replies.title_in, text.split("\n")):
                self._titles[room] = name
                return _Sight(room, name, True, name in status_line)
        look = self._ask("look")
        title = replies.title_in(look)
        if replies.is_dark(look, name):
            return _Sight(room, DARKNESS, lit=False)
        if title and not (name and title.startswith((f"{name},", f"{name} ("))):
            name = title
        self._titles[room] = name
        return _Sight(room, name or "Unknown", True, name in status_line)
