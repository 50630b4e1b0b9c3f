"""A fork's emulator, as the search uses it: go to a position, try a command, see what changed."""

import re
from collections import deque
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from lantern.common.game_commands import DIRECTION_WORDS, is_obscene
from lantern.engine import replies, score_text
from lantern.engine.forks import HANG_SECONDS, Note, allow_cpu
from lantern.engine.game import Game
from lantern.engine.probes import GIBBERISH
from lantern.engine.rewards import Ledger, settle
from lantern.engine.score import ScoreSource
from lantern.engine.zmachine import ZMachine
from lantern.search.simulation.memory_diff import World, address_of, cell_of
from lantern.search.simulation.positions import ROOM_BITS, Change, Position
from lantern.search.simulation.reply_classifier import ReplyClassifier
from lantern.search.simulation.story_stats import StoryStats

# Work is counted in units of about two microseconds, from numbers that no machine can change.
_COMMAND_WORK = 52
_INSTRUCTION_WORK = 0.0145
_SAMPLE_EVERY = 499
CHEAP = 81
"""The price up to which it pays to type more commands, and to let each run to its end."""
_SPOT_CHECK, _WATCHES_KEPT = 16, 12
_NEVER_DULL = DIRECTION_WORDS | {"wait"}
_DARK_HINT = re.compile(rb"[Dd]ark|pitch|see a thing|see anything")


@lru_cache(maxsize=1 << 16)
def _is_indecent(command: str) -> bool:
    return any(map(is_obscene, command.split()))


class OutOfWorkError(Exception):
    """The batch has done its share."""


class _Idle(NamedTuple):
    """Pictures of the world before and after a turn in which nothing is done, and how it ends."""

    before: bytes
    after: bytes
    prompt: int
    score: int
    place: int


class _Watch(NamedTuple):
    """What a turn spent looking has shown of a position."""

    position: Position
    idle: _Idle
    look: bytes
    is_doomed: bool
    dice: object


class Sandbox:
    """Plays commands from `here`. Only `keep` and `go` move `here`."""

    def __init__(self, game: Game, world: World, stats: StoryStats) -> None:
        self.game, self.world, self.stats = game, world, stats
        self.story = game.emulator.story
        self._emulator = game.emulator
        self._classifier = ReplyClassifier(self.story, stats)
        self.signature, self.rejected = self._classifier.signature, self._classifier.rejected
        self._before = ZMachine(game.emulator.memory)
        self._ignored = 0
        self._watched: deque[_Watch] = deque(maxlen=_WATCHES_KEPT)
        self._idle_dice: object = game.emulator.dice
        self.text = b""
        """The reply to the latest command."""

    def begin(self, note: Note, work: float, offset: int = 0) -> None:
        """Start a batch at the real game's position."""
        self._note, self._limit, self._offset = note, work, offset
        self.commands, self.work = 0, 0.0
        self.game.close_menu()
        self.reader = self.game.reader
        self._has_player = bool(self.reader.player())  # if not, the picture may lack the room
        self._read_score = self.reader.scoring.read_quickly
        self.reprice()
        self._dirty = False
        self._idle: _Idle | None = None
        turn = self.game.turn
        self.here = Position(
            self._emulator.snapshot(), 0, turn.score or 0, turn.dark, self._emulator.prompt
        )
        paid = self.game.rewards
        self.here = self.start = self.here._replace(place=self._place(), payments=paid)
        self._surveyed: Position | None = None
        self.refresh_noise()

    def price(self) -> float:
        """The work of an average command in this story."""
        counted = self.stats.counted
        instructions = counted.get("instructions", 0) / counted.get("samples", 1)
        return _COMMAND_WORK + _INSTRUCTION_WORK * instructions

    def reprice(self) -> None:
        self._price = self.price()

    def spend(self, work: float) -> None:
        """Account for work at a point where the batch can end, and end it if its share is done."""
        self.work += work
        if self.is_spent:
            raise OutOfWorkError

    def lift_limit(self) -> None:
        """For work that is bounded by itself, and must not be cut short."""
        self._limit = float("inf")

    @property
    def is_spent(self) -> bool:
        return self.work > self._limit

    def refresh_noise(self) -> None:
        for cell in islice(self.stats.noise, self._ignored, None):
            self.world.ignore(cell)
            self._watched.clear()
        self._ignored = len(self.stats.noise)
        self._idle = None

    def go(self, position: Position) -> None:
        self.here, self._dirty, self._idle = position, True, None

    def settle(self) -> None:
        """Make live memory that of `here`."""
        if self._dirty:
            self._emulator.restore(self.here.snapshot)
            self._dirty = False

    def type(self, command: str, measure: bool = False, hasty: bool = False) -> bytes:
        """The reply to a command from `here`."""
        emulator = self._emulator
        if self._dirty:
            emulator.restore(self.here.snapshot)
        if command in self.stats.banned or _is_indecent(command):
            command = GIBBERISH
        self._dirty, self._command = True, command
        self._note.write(command)
        self.commands += 1
        self.work += self._price
        if not self.commands & 15:
            allow_cpu()
        if measure or not (self.commands + self._offset) % _SAMPLE_EVERY:
            emulator.counted = 0
            allow_cpu(2 * HANG_SECONDS)
        self.text = (
            emulator.send_unless(command, self._is_dull) if hasty else emulator.send(command)
        )
        if emulator.counted is not None:
            self.stats.counted.put("instructions", emulator.counted)
            self.stats.counted.put("samples", 1)
            emulator.counted = None
        return self.text

    def attempt(self, command: str, whole: bool = False) -> Change | None:
        """Type a command, and say what it changed. Unless `whole`, a dull turn is cut short."""
        idle = self._idle or (self._at_rest() if command == "wait" else self._watch())
        hasty = self._price > CHEAP and not (whole or command in _NEVER_DULL)
        self._cut_short: bool | None = False
        self.type(command, hasty=hasty and self.commands % _SPOT_CHECK > 0)
        if self._cut_short:
            return None
        change = self._compare(command, *idle)
        if hasty:
            self._classifier.note_outcome(self.text, change is not None)
        return change

    def _is_dull(self, text: bytes) -> bool | None:
        self._cut_short = self._classifier.is_dull(text)
        return self._cut_short

    def _compare(
        self,
        command: str,
        before: bytes,
        idle: bytes,
        prompt: int,
        idle_score: int,
        idle_place: int,
    ) -> Change | None:
        if command == "wait":
            idle = before  # what time alone does is the effect of waiting
        now, here = self.world.picture(), self.here
        score = self._score()
        same_prompt = b"**" not in self.text and (
            self._emulator.prompt == prompt
            if here.place > ROOM_BITS
            else self._emulator.is_as_deep_as(here.snapshot)
        )
        if (
            same_prompt
            and (score, idle_place) == (here.score, here.place)
            and now in (before, idle)
            and (self._has_player or self.reader.room() == here.place & ROOM_BITS)
        ):
            return None
        died, over = self.ending()
        place = here.place if over else self._place()
        if score > here.score and self._payment(score)[1]:
            return Change(here.place, 0, [], died=True, over=True)
        by_itself = (place, score) == (idle_place, idle_score) != (here.place, here.score)
        if by_itself and command != "wait" and place <= ROOM_BITS:
            return None  # time would have done as much, so the credit goes to waiting
        same_room = place & ROOM_BITS == here.place & ROOM_BITS
        facts = self.world.changes(now, before, idle) if same_room and not died else []
        if facts or over or died or place != here.place or score != here.score:
            return Change(place, score - here.score, facts, died, over)
        return None

    def rolled_dice(self) -> bool:
        """Whether chance had a part in the latest attempt that it has not in an idle turn."""
        return self._emulator.dice not in (self._idle_dice, self.here.snapshot.dice)

    def side_effects(self) -> list[int]:
        """What the latest attempt changed, even if it led to another room."""
        before = self.world.picture_of(self.here.snapshot.ram)
        idle = self._idle.after if self._idle else before
        return self.world.changes(self.world.picture(), before, idle)

    def position(self) -> Position:
        """Where the latest command has led."""
        here, text = self.here, self.text
        died, over = self.ending()
        score = self._score()
        snapshot, paid = self._emulator.snapshot(), here.payments
        if score > here.score:
            paid, repeated = self._payment(score)
            if repeated:  # as much to be shunned as a death
                return here._replace(snapshot=snapshot, over=True)
        if over or (died and score <= here.score):  # a few games pay for a death, and forgive it
            return Position(snapshot, here.place, score, here.dark, 0, True, paid)
        place = self._place()
        dark = here.dark and place & ROOM_BITS == here.place & ROOM_BITS
        if (dark or _DARK_HINT.search(text)) and place & ROOM_BITS == place:
            dark = (dark or replies.mentions_darkness(replies.readable(text))) and self._is_dark(
                place
            )
        return Position(snapshot, place, score, dark, self._emulator.prompt, False, paid)

    def keep(self) -> Position:
        """Move `here` on by the latest command."""
        self.here, self._dirty, self._idle = self.position(), False, None
        return self.here

    def look(self) -> bytes:
        """What `look` prints here."""
        if self._idle is None:
            self._watch()
        return self._look

    def is_doomed(self) -> bool:
        """Whether the next turn here is the last, even if it is spent only looking."""
        self.look()
        return self._is_doomed

    def held(self) -> list[int]:
        """The objects that the player has at `here`, in hand or inside another."""
        return self._surroundings()[0]

    def near(self) -> list[int]:
        """The objects in the room at `here`, those held included."""
        return self._surroundings()[1]

    def seat(self) -> int:
        """What the player is in or on at `here`, or 0."""
        return self._surroundings()[2]

    def _surroundings(self) -> tuple[list[int], list[int], int]:
        if self._surveyed is not self.here:
            self.settle()
            story, player, room = self.story, self.reader.player(), self.here.place & ROOM_BITS
            held, seat = (story.descendants(player), story.parent(player)) if player else ([], 0)
            near = [*dict.fromkeys([*story.descendants(room), *held])]
            self._surveyed, self._around = self.here, (held, near, seat * (seat != room))
            self.work += 10 + len(near)
        return self._around

    def until_repeat(self, commands: Sequence[str]) -> int:
        """How many of these commands can be played from `here` before one takes a reward again."""
        for played, command in enumerate(commands):
            self.type(command)
            score = self._score()
            if score > self.here.score and self._payment(score)[1]:
                return played
            if self.keep().over:
                break
        return len(commands)

    def _payment(self, score: int) -> tuple[Ledger, int]:
        """The ledger after the latest command, and how many of its points were repeats."""
        here, scores = self.here, (self.here.score, score)
        return settle(
            self._emulator, self.reader, here.snapshot, self._command, here.payments, scores
        )

    def opened_menu(self) -> bool:
        emulator = self._emulator
        return emulator.awaiting_key and replies.is_menu(emulator.status_line, self.text)

    def ending(self) -> tuple[bool, bool]:
        """Whether the latest command killed the player, and whether it ended the game."""
        if self._emulator.halted:
            return not self._emulator.has_quit, True
        text = self.text
        if self.opened_menu():
            return True, True  # it may hold hints, so it is as much to be shunned as a death
        if b"**" not in text and b"estart" not in text and b"ESTART" not in text:
            return False, False
        words = text.decode("latin-1")
        asked = self._emulator.prompt != self.here.prompt
        return replies.announces_death(words), asked and replies.asks_to_restart(words)

    def handling(self, facts: list[int]) -> tuple[list[int], list[int], list[int]]:
        """The objects that the latest command got, let go of, and took out of the world."""
        moved = dict.fromkeys(
            self.world.owner[address_of(f)] for f in facts if address_of(f) in self.world.parents
        )
        if not moved:
            return [], [], []
        player, now, before = self.reader.player(), self.story, self._before
        before.memory = self.here.snapshot.ram
        gained = [obj for obj in moved if now.parent(obj) == player]
        lost = [obj for obj in moved if obj not in gained and player in before.ancestors(obj)]
        return gained, lost, [obj for obj in moved if not now.parent(obj)]

    def _at_rest(self) -> _Idle:
        """What `_watch` gives if nothing happens by itself."""
        self.settle()
        before = self.world.picture()
        return _Idle(before, before, self._emulator.prompt, self.here.score, self.here.place)

    def is_unchanged(self) -> bool:
        """Whether the latest command has left the world as it was."""
        return self.world.picture() == self.world.picture_of(self.here.snapshot.ram)

    def _watch(self) -> _Idle:
        """Picture the world now, and after a turn spent only looking."""
        watch = next((watch for watch in self._watched if watch.position is self.here), None)
        if watch is None:
            self._watched.appendleft(watch := self._spend_a_turn())
        _, self._idle, self._look, self._is_doomed, self._idle_dice = watch
        return watch.idle

    def _spend_a_turn(self) -> _Watch:
        at_rest, here = self._at_rest(), self.here
        if here.place > ROOM_BITS:
            return _Watch(here, at_rest, b"", False, self._idle_dice)
        look = self.type("look")
        dice, after, score = self._emulator.dice, self.world.picture(), self._score()
        if any(self.ending()):
            return _Watch(here, at_rest, look, here is not self.start and score <= here.score, dice)
        idle = at_rest._replace(after=after, score=score, place=self._place())
        if after != idle.before and idle.place == here.place:
            self._notice_restless(self.world.changes(after, idle.before, idle.before))
        return _Watch(here, idle, look, False, dice)

    def _notice_restless(self, facts: list[int]) -> None:
        """What takes many values by itself, such as a clock, is noise."""
        for fact in facts:
            cell = cell_of(fact)
            self.stats.restless.put(cell, fact, None)
            if len(self.stats.restless[cell]) >= 4 and address_of(fact) not in self.world.parents:
                self.stats.noise.put(cell, None)

    def _score(self) -> int:
        """A story that must be asked says nothing at a question, and at its end says it unasked."""
        score = self._read_score()
        if score is None and self.reader.scoring.source is ScoreSource.WORDS:
            stated = score_text.in_ending(self.text.decode("latin-1"))
            return stated.score if stated else self.here.score
        return score or 0

    def _place(self) -> int:
        room, prompt = self.reader.room(), self._emulator.prompt
        # A sleeper's parser answers everything alike, so "no" is asked again after each command.
        if not self.stats.parsers.get(prompt):
            self.stats.parsers.put(prompt, self._is_parser())
        return room if self.stats.parsers[prompt] else prompt << 16 | room

    def _is_parser(self) -> bool:
        """Whether the game is taking commands, and not waiting for a key or an answer."""
        if self._emulator.awaiting_key:
            return False
        return len({self._aside(word) for word in ("look", "inventory", GIBBERISH)}) > 2

    def _is_dark(self, room: int) -> bool:
        return replies.is_dark(replies.readable(self._aside("look")), self.story.name(room))

    def _aside(self, command: str) -> bytes:
        """The reply to a command from the live position, which is then put back."""
        emulator = self._emulator
        snapshot = emulator.snapshot()
        self.commands += 1
        self.work += self._price
        self._note.write(command)
        text = emulator.send(command)
        emulator.restore(snapshot)
        return text
