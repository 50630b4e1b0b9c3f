"""Reading the score that a story states to its player.

Most stories keep it in a global variable, which is found by experiment: in a fork, change one and
see whether the stated score changes with it. A story that adds its score up on demand is asked each
time.
"""

from collections.abc import Callable
from enum import Enum, auto
from functools import partial

from lantern.engine import replies, score_text
from lantern.engine.emulator import Emulator
from lantern.engine.probes import Screen, ask, variables_holding
from lantern.engine.score_text import Statement

_MARKER = 77
_V3_SCORE_VARIABLE = 1
_OPENING_MOVES = 8  # within which a story may still be asking questions of its own
_MOVES_BETWEEN_CHECKS = 8


class ScoreSource(Enum):
    """Where the figure comes from."""

    NONE = auto()
    VARIABLE = auto()
    WORDS = auto()
    """The story is asked each time."""
    CONVENTION = auto()
    """Jericho's own figure, for a story of its suite that has no score or counts downward."""


class ScoreReader:
    """Reads one emulator's score, and checks it from time to time against what the story says."""

    def __init__(self, emulator: Emulator) -> None:
        self._emulator, self._story = emulator, emulator.story
        self.source = ScoreSource.CONVENTION if emulator.known else ScoreSource.NONE
        self.maximum = (emulator.known_max_score() or None) if emulator.known else None
        self._moves = 0
        self.address = 0
        """Where in memory the score is kept, or 0 if it is not in a variable."""
        self._in_reply = False
        """The reply to `score` is known to give the score. Otherwise the status line does."""
        self._is_plain = False
        """That reply has one of the usual forms, so replies in any other form can be ignored."""
        self._overruled = False
        self._tried: tuple[Statement | None, Statement | None] | None = None
        self._calibrate(self._screen())
        self.latest = self.read()
        """The score after the latest move of the real game."""

    def read(self) -> int | None:
        """The score now. It leaves the real game alone."""
        return self.stated() if self.source is ScoreSource.WORDS else self.read_quickly()

    def read_quickly(self) -> int | None:
        """Like `read`, but only for use in a fork. Returns None if the story will not say."""
        if at := self.address:
            memory = self._story.memory
            return (memory[at] << 8 | memory[at + 1]) - (memory[at] >> 7 << 16)
        emulator = self._emulator
        if self.source is ScoreSource.CONVENTION:
            return emulator.known_score()
        if self.source is ScoreSource.NONE or emulator.halted or emulator.awaiting_key:
            return None
        text = replies.readable(emulator.aside("score")) if self._in_reply else ""
        stated = self._statement(Screen(text, self._status_line()))
        return stated.score if stated else None

    def stated(self, ending: str | None = None) -> int | None:
        """The score that the story states. If the game has ended, it is read from `ending`."""
        if ending is None:
            found = self._statement(self._screen())
        else:
            found = score_text.in_ending(ending) or self._shown(self._status_line())
        if found is None or (self.source is ScoreSource.CONVENTION and self._is_no_score(found)):
            return None
        return found.score

    def update(self, ending: str | None = None) -> None:
        """Update `latest` after a real move. A score that the story states takes priority."""
        self._moves += 1
        figure = None if self.source is ScoreSource.WORDS else self.read_quickly()
        if ending is not None:
            stated = self.stated(ending)
            self._overruled |= None not in (stated, figure) and stated != figure
            figure = figure if stated is None else stated
        elif not self._is_confirmed(figure):
            figure = self._check(figure)
        self.latest = self.latest if figure is None else figure

    def note(self) -> str:
        """Why `latest` is not what Jericho reads, or not what the story states, if that is so."""
        emulator, most = self._emulator, self.maximum
        if self.source is ScoreSource.CONVENTION and not self._overruled:
            return "This story states no score, or counts downward, so this is Jericho's measure."
        if emulator.known and (theirs := emulator.known_score()) != self.latest:
            return f"The story's own score is {self.latest}, though Jericho reads {theirs}."
        if self._overruled:
            return "The story's words and its score variable differed, so its words are used."
        if emulator.known and (theirs := emulator.known_max_score()) != most:
            return f"The story's own maximum is {most}, though Jericho gives {theirs}."
        return ""

    # Checking the figure against the story's words

    def _is_confirmed(self, figure: int | None) -> bool:
        """Whether the score is unchanged, and the status line or Jericho agrees with it."""
        if figure is None or figure != self.latest or self._may_be_opening():
            return False
        if shown := self._shown("\n".join(self._emulator.upper_window.lines())):
            return shown.score == figure
        is_due = self._moves % _MOVES_BETWEEN_CHECKS == 0
        return self._emulator.known and self._emulator.known_score() == figure and not is_due

    def _may_be_opening(self) -> bool:
        return not self._in_reply and self._moves <= _OPENING_MOVES

    def _check(self, figure: int | None) -> int | None:
        screen = self._screen()
        if self.source in (ScoreSource.NONE, ScoreSource.CONVENTION) or self._may_be_opening():
            self._calibrate(screen)
            figure = self.read()
        stated = self._statement(screen)
        if stated is None or self.source in (ScoreSource.NONE, ScoreSource.CONVENTION):
            return figure
        self.maximum = stated.maximum or self.maximum
        if figure not in (None, stated.score):
            self.source, self.address, self._overruled = ScoreSource.WORDS, 0, True
        return stated.score

    def _screen(self) -> Screen:
        """The reply to `score`. It is blank at a pause, where the word would count as a key."""
        return Screen() if self._emulator.awaiting_key else ask(self._emulator, "score")

    def _status_line(self) -> str:
        return self._emulator.status_line.decode("latin-1")

    def _statement(self, screen: Screen) -> Statement | None:
        if self._in_reply:
            return score_text.in_reply(screen.text, loosely=not self._is_plain)
        if self.source in (ScoreSource.NONE, ScoreSource.CONVENTION):
            return score_text.in_reply(screen.text)
        return self._shown(screen.status_line)

    def _shown(self, status_line: str) -> Statement | None:
        """The score in the status line. In version 3 the interpreter draws it, from global 1."""
        if self._has_standard_status_line() and self.source is ScoreSource.VARIABLE:
            figure = self._story.variable(_V3_SCORE_VARIABLE)
            if self.address == self._story.globals + 2 * _V3_SCORE_VARIABLE:
                return Statement(figure - (figure >> 15 << 16))
        return score_text.in_status_line(status_line)

    def _has_standard_status_line(self) -> bool:
        return self._story.version <= 3 and not self._story.byte(1) & 2

    def _is_no_score(self, stated: Statement) -> bool:
        """Whether the story says "0 out of a possible 0", or counts down as Jericho counts up."""
        return stated == (0, 0) or 0 > stated.score == -self._emulator.known_score()

    # Finding where the figure is kept

    def _calibrate(self, screen: Screen) -> None:
        said = score_text.in_reply(screen.text, loosely=True)
        shown = score_text.in_status_line(screen.status_line)
        if self._tried == (said, shown) or (
            self.source is ScoreSource.CONVENTION and said and self._is_no_score(said)
        ):
            return
        self._tried = said, shown
        if shown and said and str(said.score) in screen.text and not screen.numbers_printed:
            said = None  # a fixed sentence, which says the same whatever the score
        self._is_plain = said is not None and score_text.in_reply(screen.text) is not None
        variable = self._variable_behind(said, lambda s: score_text.in_reply(s.text, loosely=True))
        self._in_reply = variable is not None or self._is_plain
        if not self._in_reply and self._has_standard_status_line():
            variable = _V3_SCORE_VARIABLE
        elif not self._in_reply:
            variable = self._variable_behind(
                shown, lambda s: score_text.in_status_line(s.status_line)
            )
        if variable is not None:
            self.source, self.address = ScoreSource.VARIABLE, self._story.globals + 2 * variable
        elif self._in_reply or shown:
            self.source, self.address = ScoreSource.WORDS, 0
        stated = said if self._in_reply else shown
        self.maximum = (stated and stated.maximum) or self.maximum

    def _variable_behind(
        self, stated: Statement | None, read: Callable[[Screen], Statement | None]
    ) -> int | None:
        if stated is None:
            return None
        marker = _MARKER + (stated.score == _MARKER)
        ask_with = partial(ask, self._emulator, "score", value=marker)
        suspects = variables_holding(self._story, stated.score)
        for variable in sorted(suspects, key=lambda v: not self._jericho_reads(v)):
            if (then := read(ask_with(variable))) and then.score == marker:
                return variable
        return None

    def _jericho_reads(self, variable: int) -> bool:
        """Whether Jericho reads the score from this variable, which is then tried first."""
        emulator, low_byte = self._emulator, self._story.globals + 2 * variable + 1
        if not emulator.known or low_byte >= len(emulator.memory):
            return False
        before = emulator.known_score()
        emulator.memory[low_byte] ^= 1
        follows = emulator.known_score() != before
        emulator.memory[low_byte] ^= 1
        return follows
