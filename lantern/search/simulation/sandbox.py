"""A fork's emulator, as the search uses it: go to a position, try a command, see what changed."""

import re
from collections import deque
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
from lantern.search.simulation.positions import ROOM_BITS, Change, Node, Position
from lantern.search.simulation.reply_classifier import ReplyClassifier
from lantern.search.simulation.story_stats import StoryStats

# Work is counted in units of about a microsecond, from numbers that no machine can change.
_COMMAND_WORK = 42
_INSTRUCTION_WORK = 0.0098
_SAMPLE_EVERY = 997
_CHEAP = 67
"""Up to this price, it costs less to let a turn run to its end than to watch for a dull reply."""
_SPOT_CHECK, _WATCHES_KEPT = 16, 6
_NEVER_DULL = DIRECTION_WORDS | {"wait"}
_INDISPENSABLE = _NEVER_DULL | {"", "look"}
_DARK_HINT = re.compile(rb"[Dd]ark|pitch|see a thing|see anything")
_CLOCK_VALUES = 4


@lru_cache(maxsize=1 << 12)
def _is_indecent(word: str) -> bool:
    return is_obscene(word)


class _Idle(NamedTuple):
    """What a turn spent only looking has shown of a position."""

    position: Position
    before: bytes
    after: bytes
    """Pictures of the world before and after that turn."""
    score: int
    place: int
    dice: object
    look: bytes = b""
    is_doomed: bool = False


class Sandbox:
    """Plays commands from the position `here`. It is built once, and used in forks."""

    def __init__(self, game: Game) -> None:
        self.game, self.story, self._emulator = game, game.emulator.story, game.emulator
        self.world = World(self.story)
        self._classifier = ReplyClassifier(self.story)
        self.signature, self.rejected = self._classifier.signature, self._classifier.rejected
        self._before = ZMachine(game.emulator.memory)
        self.commands, self.work = 0, 0.0
        self.text = b""
        """The reply to the latest command."""

    def begin(self, note: Note, stats: StoryStats, seed: int = 0) -> None:
        """Start a fork's work at the real game's position."""
        self._note, self._seed = note, seed
        self.stats = self._classifier.stats = stats
        self.commands, self.work = 0, 0.0
        self.price = price_of(stats)
        self.game.close_menu()
        self.reader = self.game.reader
        self._has_player = bool(self.reader.player())  # if not, the picture may lack the room
        self._read_score = self.reader.scoring.read_quickly
        self._ignored, self._dirty = 0, False
        self._watched: deque[_Idle] = deque(maxlen=_WATCHES_KEPT)
        self._latest_idle: _Idle | None = None
        self._surveyed: Position | None = None
        turn, emulator = self.game.turn, self._emulator
        self.here = Position(
            emulator.snapshot(),
            self._place(),
            turn.score or 0,
            turn.dark,
            emulator.prompt,
            self.game.rewards,
        )
        self.root = Node(self.here)
        self.refresh_noise()

    def refresh_noise(self) -> bool:
        """Stop watching what has proved to be noise. Returns whether there was any more of it."""
        noise = self.stats.noise
        is_news = len(noise) != self._ignored
        if is_news:
            for cell in islice(noise, self._ignored, None):
                self.world.ignore(cell)
            self._watched.clear()
            self._latest_idle = None
            self._ignored = len(noise)
        return is_news

    def is_within(self, limit: float) -> bool:
        """Whether the work is still under a limit. It also resets the timer for hangs."""
        allow_cpu()
        return self.work < limit

    # Playing

    def go(self, position: Position) -> None:
        if position is not self.here:
            self.here, self._dirty = position, True

    def settle(self) -> None:
        """Make live memory that of `here`."""
        if self._dirty:
            self._emulator.restore(self.here.snapshot)
            self._dirty = False

    def type(self, command: str, measure: bool = False, hasty: bool = False) -> bytes:
        """The reply to a command from `here`. `measure` counts the instructions that it runs."""
        emulator = self._emulator
        if self._dirty:
            emulator.restore(self.here.snapshot)
        # If a command that no story can do without breaks the emulator, the place is to blame.
        suspect = f"{command} at {self.here.place}" if command in _INDISPENSABLE else command
        if suspect in self.stats.banned or any(map(_is_indecent, command.split())):
            command = GIBBERISH
        self._dirty, self._command = True, command
        self._note.write(suspect)
        self.commands += 1
        self.work += self.price
        if not self.commands & 15:
            allow_cpu()
        if measure or not (self.commands + self._seed) % _SAMPLE_EVERY:
            emulator.counted = 0
            allow_cpu(2 * HANG_SECONDS)
            self.text = emulator.send(command)
            self.stats.samples[self._seed + self.commands] = emulator.counted
            emulator.counted = None
        elif hasty:
            self.text = emulator.send_unless(command, self._is_dull)
        else:
            self.text = emulator.send(command)
        return self.text

    def play(self, node: Node, command: str) -> Node:
        """Where a command leads from a node. `here` moves on to it."""
        self.go(node.position)
        self.type(command)
        child = self.child(node, command)
        self.here, self._dirty = child.position, child.position.over
        return child

    def child(self, node: Node, command: str) -> Node:
        """Where the latest command, which was typed at this node, has led."""
        return Node(self.position(), node, command, self.signature(self.text))

    def position(self) -> Position:
        """Where the latest command has led."""
        here, text = self.here, self.text
        died, over = self.ending()
        score, snapshot = self._score(), self._emulator.snapshot()
        ledger, rewards = here.ledger, tuple[int, ...]()
        if score > here.score:
            ledger, repeated = settle(
                self._emulator,
                self.reader,
                here.snapshot,
                self._command,
                ledger,
                (here.score, score),
                self.stats.payments,
            )
            if repeated:  # a reward that is paid again is avoided just as a death is
                return here._replace(snapshot=snapshot, over=True, rewards=())
            rewards = self._reward_numbers(ledger, score - here.score)
        if over or (died and score <= here.score):  # a few games pay for a death, and forgive it
            return Position(snapshot, here.place, score, here.dark, 0, ledger, True, rewards)
        prompt = self._emulator.prompt if self._is_at_new_prompt() else here.prompt
        place = self._place(prompt)
        dark = here.dark and place & ROOM_BITS == here.place & ROOM_BITS
        is_uneventful = self._command == "wait" and len(text) < 40
        if place <= ROOM_BITS and not is_uneventful and (dark or _DARK_HINT.search(text)):
            dark = (dark or _mentions_darkness(text)) and self._is_dark(place)
        return Position(snapshot, place, score, dark, prompt, ledger, False, rewards)

    def _reward_numbers(self, ledger: Ledger, gain: int) -> tuple[int, ...]:
        """Numbers for the command, the marks that the payment left, and what was handled."""
        paid, room = ledger.paid - self.here.ledger.paid, self.reader.room()
        command = self._command if room == self.here.place else ""
        marks = sorted(hash(mark if any(mark) else routine) for routine, mark in paid)
        story, before, player = self.story, self._before, self.reader.player()
        before.memory = self.here.snapshot.ram
        handled = {*story.children(player)} ^ {*before.children(player)} if player else ()
        moves = (hash((obj, story.parent(obj))) for obj in sorted(handled))
        ending = [hash("the end")] if any(self.ending()) else []
        return hash((command, room, gain)), *marks, *moves, *ending

    def ending(self) -> tuple[bool, bool]:
        """Whether the latest command killed the player, and whether it ended the game."""
        if self._emulator.halted:
            return not self._emulator.has_quit, True
        text = self.text
        if self.opened_menu():
            return True, True  # a menu may hold hints, so it is avoided just as a death is
        if b"**" not in text and b"estart" not in text and b"ESTART" not in text:
            return False, False
        words = text.decode("latin-1")
        asked = self._emulator.prompt != self.here.prompt
        return replies.announces_death(words), asked and replies.asks_to_restart(words)

    def opened_menu(self) -> bool:
        emulator = self._emulator
        return emulator.awaiting_key and replies.is_menu(emulator.status_line, self.text)

    # Comparing a command with an idle turn

    def attempt(self, command: str, whole: bool = False) -> Change | None:
        """Type a command, and say what it changed. Unless `whole`, a dull turn is cut short."""
        idle = self._at_rest() if command == "wait" else self._idle()
        self._idle_dice = idle.dice
        hasty = self.price > _CHEAP and not (whole or command in _NEVER_DULL)
        self._cut_short: bool | None = False
        self.type(command, hasty=hasty and self.commands % _SPOT_CHECK > 0)
        if self._cut_short:
            self.work -= (self.price - _COMMAND_WORK) * 0.4
            return None
        change = self._compare(command, idle)
        if hasty:
            self._classifier.note_outcome(self.text, change is not None)
        return change

    def _is_dull(self, text: bytes) -> bool | None:
        self._cut_short = self._classifier.is_dull(text)
        return self._cut_short

    def _compare(self, command: str, idle: _Idle) -> Change | None:
        now, here, score = self.world.picture(), self.here, self._score()
        if (
            (now == idle.after or now == idle.before)
            and score == here.score
            and idle.place == here.place
            and not self._is_at_new_prompt()
            and (self._has_player or self.reader.room() == here.place & ROOM_BITS)
        ):
            return None
        died, over = self.ending()
        place = here.place if over else self._place()
        by_itself = (place, score) == (idle.place, idle.score) != (here.place, here.score)
        if by_itself and command != "wait" and place <= ROOM_BITS:
            return None  # time would have done as much, so the credit goes to waiting
        same_room = place & ROOM_BITS == here.place & ROOM_BITS
        facts = self.world.changes(now, idle.before, idle.after) if same_room and not died else []
        if facts or over or died or place != here.place or score != here.score:
            return Change(place, score - here.score, facts, died, over)
        return None

    def _is_at_new_prompt(self) -> bool:
        if self.here.place > ROOM_BITS:
            return self._emulator.prompt != self.here.prompt
        return b"**" in self.text or not self._emulator.is_as_deep_as(self.here.snapshot)

    def rolled_dice(self) -> bool:
        """Whether chance had a part in the latest attempt that it has not in an idle turn."""
        dice = self._emulator.dice
        return dice != self.here.snapshot.dice and dice != self._idle_dice

    def rolled_dice_since(self, position: Position) -> bool:
        return self._emulator.dice != position.snapshot.dice

    def changes_since(self, since: Position) -> list[int]:
        """What has changed since a position, even if time did it or it led to another room."""
        before = self.world.picture_of(since.snapshot.ram)
        return self.world.changes(self.world.picture(), before, before)

    def handling(self, facts: list[int]) -> tuple[list[int], list[int], list[int]]:
        """The objects that the latest command got, let go of, and took out of the world."""
        world = self.world
        moved = {world.owner[fact >> 16]: 0 for fact in facts if fact >> 16 in world.parents}
        if not moved:
            return [], [], []
        player, now, before = self.reader.player(), self.story, self._before
        before.memory = self.here.snapshot.ram
        gained = [obj for obj in moved if now.parent(obj) == player]
        lost = [obj for obj in moved if obj not in gained and player in before.ancestors(obj)]
        return gained, lost, [obj for obj in moved if not now.parent(obj)]

    def look(self) -> bytes:
        """What `look` prints here."""
        return self._idle().look

    def description(self, position: Position) -> bytes:
        """What `look` prints at a position, less any timed event. Live memory is put back."""
        emulator, live = self._emulator, self._emulator.snapshot()
        emulator.restore(position.snapshot)
        text = emulator.send_and_draw("look", whole_turn=False)
        emulator.restore(live)
        return text.encode("latin-1", "replace")

    def is_doomed_at(self, position: Position) -> bool:
        """Whether the next turn there is the last, even if it is spent only looking."""
        self.go(position)
        return self._idle().is_doomed

    def _idle(self) -> _Idle:
        if self._latest_idle is None or self._latest_idle.position is not self.here:
            watched = (idle for idle in self._watched if idle.position is self.here)
            self._latest_idle = next(watched, None)
        if self._latest_idle is None:
            self._latest_idle = self._spend_a_turn()
            self._watched.appendleft(self._latest_idle)
        return self._latest_idle

    def _at_rest(self) -> _Idle:
        """What a turn would show if nothing happened by itself."""
        here = self.here
        before = self.world.picture_of(here.snapshot.ram)
        return _Idle(here, before, before, here.score, here.place, here.snapshot.dice)

    def _spend_a_turn(self) -> _Idle:
        at_rest, here = self._at_rest(), self.here
        if here.place > ROOM_BITS:
            return at_rest
        look = self.type("look")
        dice, after, score = self._emulator.dice, self.world.picture(), self._score()
        if any(self.ending()):
            is_doomed = here is not self.root.position and score <= here.score
            return at_rest._replace(dice=dice, look=look, is_doomed=is_doomed)
        place = self._place(0 if self._is_at_new_prompt() else here.prompt)
        if after != at_rest.before and place == here.place:
            for fact in self.world.changes(after, at_rest.before, at_rest.before):
                values = self.stats.witness(("restless", cell_of(fact)), fact)
                if values >= _CLOCK_VALUES and address_of(fact) not in self.world.parents:
                    self.stats.noise[cell_of(fact)] = True
        return _Idle(here, at_rest.before, after, score, place, dice, look)

    def moves_by_itself(self, fact: int) -> bool:
        """Whether a fact is about a character who wanders with no help from the player."""
        return len(self.stats.evidence.get(("restless", cell_of(fact)), ())) >= _CLOCK_VALUES

    # Reading the position

    def held(self) -> list[int]:
        """The objects that the player has at `here`, in hand or inside another."""
        return self._surroundings()[0]

    def near(self) -> list[int]:
        """The objects in the room at `here`, those held included."""
        return self._surroundings()[1]

    def _surroundings(self) -> tuple[list[int], list[int]]:
        if self._surveyed is not self.here:
            self.settle()
            story, player = self.story, self.reader.player()
            held = story.descendants(player) if player else []
            near = [*dict.fromkeys([*story.descendants(self.here.place & ROOM_BITS), *held])]
            self._surveyed, self._around = self.here, (held, near)
        return self._around

    def _score(self) -> int:
        """A story that must be asked says nothing at a question, and at its end says it unasked."""
        score = self._read_score()
        if score is None and self.reader.scoring.source is ScoreSource.WORDS:
            stated = score_text.in_ending(self.text.decode("latin-1"))
            return stated.score if stated else self.here.score
        return score or 0

    def _place(self, prompt: int = 0) -> int:
        room, prompt = self.reader.room(), prompt or self._emulator.prompt
        # A sleeper's parser answers everything alike, so "no" is asked again after each command.
        if not self.stats.parsers.get(prompt):
            self.stats.parsers[prompt] = self._is_parser()
        return room if self.stats.parsers[prompt] else prompt << 16 | room

    def _is_parser(self) -> bool:
        """Whether the game is taking commands, and not waiting for a key or an answer."""
        if self._emulator.awaiting_key:
            return False
        return len({self._aside(word) for word in ("look", "inventory", GIBBERISH)}) > 2

    def _is_dark(self, room: int) -> bool:
        return _shows_darkness(self._aside("look"), self.story, room)

    def _aside(self, command: str) -> bytes:
        """The reply to a command from the live position, which is then put back."""
        self.commands += 1
        self.work += self.price
        return self._emulator.aside(command)


def price_of(stats: StoryStats) -> float:
    """The work of an average command in a story."""
    instructions = sum(stats.samples.values()) / max(1, len(stats.samples))
    return _COMMAND_WORK + _INSTRUCTION_WORK * instructions


@lru_cache(maxsize=1 << 12)
def _mentions_darkness(text: bytes) -> bool:
    return replies.mentions_darkness(replies.readable(text))


@lru_cache(maxsize=1 << 12)
def _shows_darkness(look: bytes, story: ZMachine, room: int) -> bool:
    return replies.is_dark(replies.readable(look), story.name(room))
