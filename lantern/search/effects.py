"""Trying one command for a source, and deciding whether what it did is worth keeping.

Junk is the search's worst enemy, because every fact multiplies the pairs to cover. So the rules
here turn down effects that are only bookkeeping, and mark as losses those that only give
something up.
"""

import re
from functools import lru_cache
from random import Random

from lantern.common.replies import is_from_a_library, is_overloaded
from lantern.search.actions.candidates import FIGHTING, MOST_BLOWS, Candidate, answers_to, plain
from lantern.search.actions.objects import ObjectFinder, Thing
from lantern.search.journal import Journal
from lantern.search.knowledge import Knowledge
from lantern.search.planner import Planner, Situation
from lantern.search.simulation.memory_diff import address_of
from lantern.search.simulation.noise import calibrate, sift, sift_arrival
from lantern.search.simulation.positions import Change, Line, Node, is_question, room_of
from lantern.search.simulation.reply_classifier import first_line
from lantern.search.simulation.sandbox import Sandbox

_STOCK_SUBJECTS, _STOCK_COMMANDS = 3, 8
"""A reply is a stock one once it has been given about so many things, or to so many commands."""
_UNDOING = ("close", "turn off", "switch off", "lock", "drop")
_DESTROYING = ("eat", "drink", "throw", "break", "burn", "shake")
_READING = ("examine", "read", "ask", "tell", "look", "consult")
_ENCUMBERED = re.compile(r"(?i)carrying|holding|hands|\bdrop|\bload|\bfit\b|narrow|heavy|squeeze")
_UNSEEN_DEEDS = 0.5
"""The share of the actions that change only variables which a fresh start counts as deeds."""
_EFFECT_WORK = 60


class Tester:
    """Plays commands for the sources, and gives the planner the positions that they lead to."""

    def __init__(
        self,
        sandbox: Sandbox,
        known: Knowledge,
        finder: ObjectFinder,
        planner: Planner,
        journal: Journal,
        rng: Random,
    ) -> None:
        self.sandbox, self.known, self.finder, self.rng = sandbox, known, finder, rng
        self.planner, self.journal = planner, journal
        self._prepared: dict[tuple[str, ...], Situation | None] = {}
        self._at: Situation | None = None
        self._things: list[Thing] | None = None
        self.brings_news = False
        """Whether the player carries something that has never been in this room before."""
        self.text, self.reply = b"", 0
        """The reply to the latest attempt, and its signature."""
        self.effect, self.is_loss = 0, False
        """A hash of what the latest attempt did, and whether it only gave something up."""

    def try_at(self, situation: Situation) -> None:
        """Run before the other sources, to record the room's description and its nouns."""
        self._at, self._things = situation, None
        self._prepared.clear()
        self.sandbox.go(situation.node.position)
        position, room = situation.node.position, room_of(situation.node.position.place)
        if situation.has_new_text:
            self.journal.read(room, situation.text)
        if not is_question(position.place):
            if not self.known.samples:  # the story opened with a question
                calibrate(self.sandbox)
            self.journal.see(position)
            self.journal.read(room, self.sandbox.look())
            if room not in self.known.sightings:
                self.things()

    def things(self) -> list[Thing]:
        """The things at hand in the situation that is being expanded."""
        if self._things is None:
            assert self._at
            position = self._at.node.position
            self.sandbox.go(position)
            self._things = self.finder.things(self.known.words.get(room_of(position.place), ()))
            self.sandbox.work += 8 * len(self._things)
            seen, carried = self.known.sightings.setdefault(position.place, {}), self.known.carried
            held = (thing.obj for thing in self._things if thing.held)
            self.brings_news = not all(self.known.has_been_in(obj, position.spot) for obj in held)
            for thing in self._things:
                if thing.held:
                    carried[thing.obj] = thing.phrase
                    self.known.counts[hash(("carried to", thing.obj, position.spot))] = 1
                elif thing.obj not in carried:
                    seen[thing.phrase] = thing.obj
        return self._things

    def is_stock(self) -> bool:
        """Whether the latest reply is a parser's error, or one that many commands get."""
        return self.reply in self.known.stock or self.sandbox.rejected(self.text)

    def attempt(
        self, at: Situation, candidate: Candidate, is_trusted: bool = False, is_exact: bool = False
    ) -> Situation | None:
        """Where a command leads, or None if it has no effect that is worth keeping.

        A trusted command is the caller's own. Its turn is played whole, and it is never junk.
        With `is_exact`, no other command is played before or after it.
        """
        sandbox, command = self.sandbox, candidate.command
        origin = self._prepare(at, candidate.before) if candidate.before else at
        if origin is None:
            return None
        sandbox.go(origin.node.position)
        change = sandbox.attempt(command, is_trusted)
        self.text = text = sandbox.text
        self.reply = reply = sandbox.signature(text)
        self.is_loss = False
        if (home := self.known.stock.get(reply)) is None:
            self._count_reply(candidate, origin.node.position.place)
        elif home and home != origin.node.position.place:
            self.known.stock[reply] = 0
        elif change is None and not _is_burden(text):
            return None
        is_chancy = candidate.verb.startswith(FIGHTING) and sandbox.rolled_dice()
        result = self._keep(origin, candidate, change, is_trusted) if change else None
        if sandbox.rejected(text):
            return result
        if reply not in self.known.stock or (result and not result.node.position.over):
            self._take_note(origin, candidate, result)
        if is_exact:
            return result
        if is_chancy and not (result.node.position.over if result else self.is_stock()):
            self._fight(origin, candidate)
        elif result is None and not candidate.before and _is_burden(text):
            result = self._lighten(origin, candidate, is_trusted)
        elif result is None and reply not in self.known.stock:
            result = self._follow_up(origin, candidate)
        return result

    def play(self, at: Situation, command: str, is_queued: bool = True) -> Situation:
        """Take a step without asking what it did."""
        node = self.sandbox.play(at.node, command)
        is_deed = node.position.place == at.node.position.place and command != "wait"
        deed = (command, node.reply) if is_deed or node.position.rewards else None
        return self.keep(at, node, deed=deed, is_queued=is_queued)

    def replay(self, line: Line, queues_all: bool) -> Situation:
        """Play a line from the start. Its end is queued, and with `queues_all` every step is."""
        at = self.planner.root
        for moves, step in enumerate(line, 1):
            after = self.play(at, step.command, queues_all or moves == len(line))
            if after.node.position.over:
                break
            at = after
        return at

    def learn(self, line: Line) -> None:
        """`replay` for a caller's line, whose effects may not be watched yet."""
        at = self.planner.root
        for step in line:
            self.try_at(at)
            after = self.attempt(at, plain(step.command), is_trusted=True, is_exact=True)
            after = after or self.play(at, step.command)
            if after.node.position.over:
                break
            at = after

    def keep(
        self, at: Situation, node: Node, deed: object = None, event: int = 0, is_queued: bool = True
    ) -> Situation:
        """Give the planner the node that the latest command has led to."""
        text = self.sandbox.text
        if is_question(node.position.place) or is_question(at.node.position.place):
            event = event or hash(text[:200])
        self.journal.reach(node)
        return self.planner.add(
            at,
            node,
            text,
            event=event,
            deed=deed,
            is_loss=self.is_loss,
            has_new_text=self.journal.is_new(text),
            is_queued=is_queued,
        )

    def _prepare(self, at: Situation, commands: tuple[str, ...]) -> Situation | None:
        if commands not in self._prepared:
            self.is_loss = commands[0].startswith("drop")
            for command in commands:
                at = self.play(at, command, is_queued=False)
                if at.node.position.over:
                    break
            self._prepared[commands] = None if at.node.position.over else at
        return self._prepared[commands]

    def _count_reply(self, candidate: Candidate, place: int) -> None:
        known, command = self.known, candidate.command
        subject = candidate.target.phrase or command.partition(" ")[2] or place
        subjects = known.witness(("said of", self.reply), subject)
        commands = known.witness(("said to", self.reply), command) if " " in command else 0
        if subjects >= _STOCK_SUBJECTS or commands >= _STOCK_COMMANDS:
            known.stock[self.reply] = place

    def _keep(
        self, at: Situation, candidate: Candidate, change: Change, is_trusted: bool
    ) -> Situation | None:
        sandbox, command, before = self.sandbox, candidate.command, at.node.position
        sandbox.work += _EFFECT_WORK
        stays = change.place == before.place and not change.over
        facts = sift(sandbox, change.facts, candidate.verb, candidate.target.phrase or command)
        gained, lost, gone = sandbox.handling(facts)
        owners = {sandbox.world.owner.get(address_of(fact), 0) for fact in facts}
        if not is_trusted and self._is_roundabout(before.place, candidate, change, owners, gained):
            return None
        if stays and not change.gain:
            sandbox.refresh_noise()
            if not facts or sandbox.rejected(self.text) or self._is_bookkeeping(command, owners):
                return None
            if not is_trusted and self._is_junk(candidate, owners, gained, lost, gone):
                return None
            self.is_loss = self._gives_up(candidate, owners, gained, lost, gone)
        node = sandbox.child(at.node, command)
        if not (stays or node.position.over or change.place in self.known.rooms):
            sift_arrival(sandbox, change.place)
        self.planner.facts.watch(facts)
        world = sandbox.world
        moved = [fact for fact in facts if address_of(fact) in world.parents]
        flags = [fact for fact in facts if address_of(fact) in world.attributes]
        what = tuple(moved or flags) or self.reply if stays else (before.place, node.position.spot)
        if not stays and command != "wait":
            self.journal.reach(node, is_way=True)
        self.effect = hash((what, node.position.over, change.gain))
        is_deed = stays and not self.is_loss and not (lost and self.reply in self.known.stock)
        if not (moved or flags) and self.planner.draw(command) > _UNSEEN_DEEDS:
            is_deed = False
        if not node.position.over:
            for obj in gained:
                self.journal.discover("thing", obj, node)
            if stays and (moved or flags) and not gained and (is_deed or is_trusted):
                kind = "deed" if is_deed else "loss"
                self.journal.discover(kind, hash((command, self.reply)), node)
        return self.keep(at, node, (command, self.reply) if is_deed or change.gain > 0 else None)

    def _is_bookkeeping(self, command: str, owners: set[int]) -> bool:
        """Whether only global variables changed, while the story said nothing special."""
        is_common = " " in command and self.reply in self.known.stock
        return owners == {0} and (is_common or is_library_reply(self.text))

    def _is_roundabout(
        self, place: int, candidate: Candidate, change: Change, owners: set[int], gained: list[int]
    ) -> bool:
        """Whether a plain `take` or a direction would have done as much."""
        if change.place != place:
            ways = self.known.ways.get(place, {})
            has_a_way = any(to == change.place and " " not in way for way, to in ways.items())
            return has_a_way and bool(candidate.target.phrase) and not change.gain
        takes_first = bool(gained) and self.text.lstrip().startswith(b"(")  # "(first taking it)"
        return takes_first and not candidate.verb.startswith("take") and owners <= {*gained, 0}

    def _is_junk(
        self,
        candidate: Candidate,
        owners: set[int],
        gained: list[int],
        lost: list[int],
        gone: list[int],
    ) -> bool:
        """Whether a stock reply came with an effect that other commands have too."""
        verb, target = candidate.verb, candidate.target
        only_takes = bool(gained) and not verb.startswith("take") and owners <= {*gained, 0}
        if self.reply not in self.known.stock:
            return False
        if gained or lost:
            return only_takes and gained[0] in self.known.carried
        if target.obj and owners.isdisjoint((target.obj, self.sandbox.reader.player())):
            return True
        if gone or not candidate.tool.phrase or verb.startswith("unlock"):
            return False
        first = self.known.effects.setdefault(hash((self.reply, target.phrase)), candidate.command)
        return first != candidate.command

    def _gives_up(
        self,
        candidate: Candidate,
        owners: set[int],
        gained: list[int],
        lost: list[int],
        gone: list[int],
    ) -> bool:
        verb = candidate.verb
        is_plain = self.reply in self.known.stock or len(first_line(self.text)) < 50
        if verb.startswith(_UNDOING):
            return set(gone) <= set(lost) and (is_plain or len(owners - {0, *lost}) < 2)
        if gone and not gained and verb.startswith(_DESTROYING):
            return True
        return bool(lost or gone) and not gained and is_plain and owners <= {0, *lost, *gone}

    def _take_note(self, at: Situation, candidate: Candidate, result: Situation | None) -> None:
        before = at.node.position
        after = result.node.position if result else before
        if not after.over:
            self.journal.read(room_of(after.place), self.text)
        stays = room_of(after.place) == room_of(before.place) and not self.is_loss
        if stays and candidate.command and not (after.over and self.sandbox.is_doomed_at(before)):
            self.journal.remark(room_of(before.place), candidate.command, self.text, bool(result))

    # Commands that need others before or after them

    def _fight(self, at: Situation, candidate: Candidate) -> None:
        """Where the dice have a say in a blow, keep striking."""
        if candidate.target.obj and self.finder.is_creature(candidate.target):
            node = at.node
            for blows in range(MOST_BLOWS):
                node = self.sandbox.play(node, candidate.command)
                if node.position.over or self.sandbox.rejected(self.sandbox.text):
                    break
                if blows:
                    self.watch_moved_things(at)
                    self.keep(at, node, deed=candidate.target.obj)

    def watch_moved_things(self, since: Situation) -> None:
        """Whatever has moved since then is part of every description from now on."""
        changes = self.sandbox.changes_since(since.node.position)
        self.planner.facts.watch(
            [fact for fact in changes if address_of(fact) in self.sandbox.world.parents]
        )

    def _lighten(self, at: Situation, candidate: Candidate, is_trusted: bool) -> Situation | None:
        """The reply speaks of what is carried, so try again with less: one thing, or nearly all."""
        held = [it.phrase for it in self.things() if it.held and it.phrase not in candidate.command]
        is_full = is_overloaded(self.text[:200].decode("latin-1"))
        failures = self.known.count("lighten", self.reply) if not is_full else 0
        if not held or self.rng.random() * (1 + failures / 20) > 1:
            return None
        self.rng.shuffle(held)
        refusal = self.text, self.reply
        for drops in (held[:1], held[1:2], ["all"], held[1:]):
            lighter = candidate._replace(before=tuple(f"drop {phrase}" for phrase in drops))
            if drops and (result := self.attempt(at, lighter, is_trusted)):
                self.known.counts[hash(("lighten", self.reply))] = 0
                return result
        self.text, self.reply = refusal
        return None

    def _follow_up(self, at: Situation, candidate: Candidate) -> Situation | None:
        """A command that asks a question, or whose reply moves on when it is repeated, has changed
        something that memory does not show.
        """
        sandbox, command, counts = self.sandbox, candidate.command, self.known.counts
        key = hash(("moves on", command, self.reply))
        if key not in counts:
            counts[key] = bool(answers_to(self.text.decode("latin-1")))
            if not (counts[key] or command.startswith(_READING)):
                counts[key] = hash(("counts", command)) in counts or self._moves_on(at, command)
        if not counts[key]:
            return None
        self.effect = self.reply
        return self.keep(at, sandbox.play(at.node, command), (command, self.reply), self.reply)

    def _moves_on(self, at: Situation, command: str) -> bool:
        sandbox = self.sandbox
        once = sandbox.play(at.node, command)
        if once.position.over:
            return False
        twice = sandbox.play(once, command)
        self.journal.reach(twice)
        again, is_by_chance = twice.reply, sandbox.rolled_dice_since(at.node.position)
        if again == self.reply or again in self.known.stock or sandbox.rejected(sandbox.text):
            return False
        if not is_by_chance:
            self.known.count("counts", command)
        return not is_by_chance


@lru_cache(maxsize=1 << 14)
def is_library_reply(text: bytes) -> bool:
    return is_from_a_library(first_line(text).decode("latin-1"))


@lru_cache(maxsize=1 << 14)
def _is_burden(text: bytes) -> bool:
    """Whether a refusal blames what the player is carrying."""
    line = text.lstrip()[:200].partition(b"\n")[0].decode("latin-1")
    is_about_a_tool = re.search(r"(?i)(not|n't|be|already) (carrying|holding)|bare hands", line)
    return is_overloaded(line) or (bool(_ENCUMBERED.search(line)) and not is_about_a_tool)
