"""The game as a player meets it: whole replies, menus, the room's title, darkness and endings."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from lantern.common.game_commands import is_meta
from lantern.engine import menus, replies
from lantern.engine.emulator import Emulator
from lantern.engine.forks import allow_cpu, in_fork
from lantern.engine.grammar import Grammar, read_grammar
from lantern.engine.keyboard import MOST_KEYS, RETURN, Keyboard
from lantern.engine.menu_choice import choice_in
from lantern.engine.rewards import Ledger, settle_move
from lantern.engine.rooms import RoomTracker
from lantern.engine.state_reader import StateReader
from lantern.engine.story import Story
from lantern.engine.turn import GameTurn, HaltedError, Scene


class Game:
    """One game, in the worker or in a fork of it."""

    def __init__(
        self,
        story: Story,
        seed: int | None,
        before_running: Callable[[Path], object] | None = None,
        old_turns: int = 0,
    ) -> None:
        self.emulator = Emulator(story, seed, before_running)
        self.history: list[str] = []
        self._notice, self._old_turns = story.notice, old_turns
        self._open()

    def _open(self) -> None:
        self._menu: menus.Menu | None = None
        self._status_rows = 0
        self.rewards = Ledger()
        self._rooms = RoomTracker(self.emulator, self._ask)
        keyboard = Keyboard(self.emulator, is_old=self._old_turns > 0)
        keyboard.pages += [f"[{self._notice}]"] if self._notice else []
        keyboard.read(self.emulator.opening)
        keyboard.pass_title_pages()
        self.emulator.is_opening = False
        self.reader = StateReader(self.emulator)
        self.turn = self._observe(keyboard, over=self.emulator.halted)
        self._digests = [self._digest()]

    @cached_property
    def grammar(self) -> Grammar:
        return read_grammar(self.emulator.story)

    def play(self, command: str) -> GameTurn:
        """Play a command that has been through `game_commands.clean`."""
        emulator, is_old = self.emulator, len(self.history) + 1 < self._old_turns
        keyboard = Keyboard(emulator, self._status_rows, is_old)
        was_opening, start = not self.reader.usual_prompt, emulator.snapshot()
        over = self._type(keyboard, command)
        if emulator.halted and not emulator.has_quit:
            raise HaltedError
        self.history.append(command)
        self.reader.update(keyboard.text if over else None)
        if was_opening and self.reader.usual_prompt:
            emulator.measure_status_line()
        before, turn = self.turn, self._observe(keyboard, over)
        if before.score is not None and (gain := (turn.score or 0) - before.score) > 0:
            self.rewards, repeated = settle_move(
                emulator, self.reader, start, turn.typed, self.rewards
            )
            turn = replace(turn, repeated_points=min(gain, repeated))
        self.turn = turn
        if over:
            full = turn.score is not None and turn.score == turn.max_score
            won = emulator.known_victory() or replies.announces_victory(turn.text)
            lost = turn.died or replies.announces_defeat(turn.text)
            self.turn = replace(turn, won=won or (full and not lost))
        self._digests.append(self._digest())
        return self.turn

    def rewind(self, moves_kept: int) -> bool:
        """Replay the first moves from the opening. Returns False if the result is different."""
        commands, expected = self.history[:moves_kept], self._digests[: moves_kept + 1]
        self.history.clear()
        self.emulator.restart()
        allow_cpu()
        self._open()
        for command in commands:
            allow_cpu()
            self.play(command)
        return self._digests == expected

    def _digest(self) -> int:
        story = self.emulator.story
        return hash((bytes(story.memory[: story.static]), self.emulator.dice, self.turn))

    def close_menu(self) -> None:
        """Leave any open menu, so that an ordinary command can be played. Only for a fork."""
        if self._menu:
            self._menu.leave(Keyboard(self.emulator))
            self._menu = None

    def scene(self) -> Scene:
        """What `look` and `inventory` would print, less the events of the turn they would take."""
        look, inventory = (self._ask(verb, whole_turn=False) for verb in ("look", "inventory"))
        return Scene(look, inventory, self._clock())

    def _clock(self) -> str:
        story = self.emulator.story
        if story.version <= 3 and story.byte(1) & 2:  # the header's flag for a time of day
            return f"{story.variable(1)}:{story.variable(2):02}"
        return replies.time_in(self.emulator.upper_window.lines())

    def _ask(self, command: str, whole_turn: bool = True) -> str:
        def ask() -> str:
            self.close_menu()
            keyboard = Keyboard(self.emulator)
            while self.emulator.awaiting_key and len(keyboard.typed) < MOST_KEYS:
                keyboard.type_or_go_on(RETURN)
            if self.emulator.awaiting_key or self.emulator.halted:
                return ""
            return replies.readable(self.emulator.send_and_draw(command, whole_turn))

        return "" if self.emulator.halted else in_fork(ask, "")

    def _type(self, keyboard: Keyboard, command: str) -> bool:
        """Type a command and the keys that go with it. Returns whether the game has ended."""
        emulator, menu = self.emulator, self._menu
        choice = choice_in(command, menu.entries) if menu else None
        asked_at, self._menu = emulator.prompt, None
        if menu and choice is not None:
            menu.choose(keyboard, choice)
        else:
            if menu and menu.way_out:
                menu.leave(keyboard)
                if self._has_ended(keyboard.page, asked_at):
                    return True
                asked_at = emulator.prompt
            keyboard.type_or_go_on(command)
        # An ordinary pause for a key is left for the player's next move.
        if choice is not None or is_meta(command) or menus.is_shown(keyboard):
            menus.turn_pages(keyboard)
            if emulator.awaiting_key and not emulator.halted:
                self._menu = menus.read_menu(keyboard)
                return False
        return self._has_ended(keyboard.page, asked_at) or self._finish_ending(keyboard, asked_at)

    def _has_ended(self, text: str, asked_at: int) -> bool:
        # Help text can mention RESTART and QUIT too, but returns to the usual prompt.
        prompt = self.emulator.prompt
        is_new_question = prompt not in (asked_at, self.reader.usual_prompt)
        return self.emulator.has_quit or (is_new_question and replies.asks_to_restart(text))

    def _finish_ending(self, keyboard: Keyboard, asked_at: int) -> bool:
        """Press keys to reach the ending, if that is all it takes and the score stays the same."""
        if not self.emulator.awaiting_key:
            return False
        read_score = self.reader.scoring.read_quickly
        score = read_score()

        def outcome(page: str) -> bool | None:
            if self._has_ended(page, asked_at):
                return read_score() == score
            is_stuck = keyboard.pages[-2:-1] == [page] != [""]
            return None if self.emulator.awaiting_key and not is_stuck else False

        keys = keyboard.keys_until([RETURN] * MOST_KEYS, outcome)
        for key in keys:
            keyboard.type(key)
        return bool(keys)

    def _observe(self, keyboard: Keyboard, over: bool) -> GameTurn:
        text, menu, came_from = keyboard.text, self._menu, self._rooms.view.room
        if over:
            self._rooms.recall(self.reader.room())
        elif not menu:
            self._rooms.look(self.reader.room(), text)
        if not self.emulator.awaiting_key:
            self._status_rows = len(self.emulator.upper_window.lines())
        view, scoring = self._rooms.view, self.reader.scoring
        player = self.reader.player()
        return GameTurn(
            text=text,
            score=scoring.latest,
            max_score=scoring.maximum,
            score_note=scoring.note(),
            room=view.room if view.lit and view.room else None,
            room_name=view.name,
            relocated=view.room != came_from,
            dark=not view.lit,
            died=not menu and replies.announces_death(text),
            game_over=over,
            awaiting_key=self.emulator.awaiting_key and not (over or (menu and menu.way_out)),
            in_menu=menu is not None,
            menu_entries=menu.entries if menu else (),
            typed=tuple(keyboard.typed),
            held=frozenset(self.emulator.story.descendants(player) if player else ()),
        )
