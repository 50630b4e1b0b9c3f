"""Discovery, part two: what to remember of a command's reply and its effect."""

import re
import zlib

from lantern.commands import OPPOSITE
from lantern.engine import replies
from lantern.search.calibration import sift
from lantern.search.candidates import Candidate, numbers_in, quotations
from lantern.search.facts import holds
from lantern.search.kit import Kit
from lantern.search.knowledge import Deed, Kind, Knowledge, Lead
from lantern.search.sandbox import ROOM_BITS, Change
from lantern.search.stops import THE_END, Stop

_COMMON = 3
_READING = ("examine", "read", "look", "search", "smell", "listen", "ask", "tell", "consult")
_WORDS = re.compile(r"[a-z]{3,}")
_OBSTACLE = re.compile(
    rb"(?i)lock|closed|can't|cannot|not can|need|too |first|won't|block|stuck|without|not yet|reach"
)


class Observer:
    """Writes what the sandbox has just shown into the knowledge."""

    def __init__(self, kit: Kit, knowledge: Knowledge) -> None:
        self._kit, self._sandbox, self._known = kit, kit.sandbox, knowledge

    def hear(self, candidate: Candidate, worked: bool) -> bool:
        """Take in the reply. Returns whether it seems written for this command."""
        sandbox, known = self._sandbox, self._known
        signature = sandbox.signature(sandbox.text)
        drawn_by = known.heard.get(signature)
        if drawn_by is not None and len(drawn_by) >= _COMMON and not worked:
            return False
        if not worked and sandbox.rejected(sandbox.text):
            return False
        place, target = sandbox.here.place, candidate.target
        self.mine(sandbox.text, -target.obj if target.held else place)
        if drawn_by is None or len(drawn_by) < _COMMON:
            known.heard.put(signature, target.phrase or place, None)
        if len(known.heard[signature]) >= _COMMON:
            return False
        if candidate.tool.phrase:
            known.keen.put(target.phrase, candidate.verb, None)
        if not worked:
            self._keep_lead(candidate, signature)
        return True

    def mine(self, raw: bytes, source: int) -> None:
        """Collect a text's nouns, quotations, numbers and unusual verbs."""
        known, mark = self._known, zlib.crc32(raw, source & 0xFFFF)
        if mark in known.read:
            return
        known.read.put(mark, None)
        self._sandbox.spend(60 + len(raw) / 4)
        text = raw.decode("latin-1")
        for word in self._kit.surveyor.nouns(raw):
            known.words.put(source, word, None)
            known.topics.put(word, 3.0)
        for phrase in quotations(text)[:12]:
            known.quoted.put(source if source > 0 else self._sandbox.here.place, phrase, None)
            known.topics.put(phrase, 0.5)
        for number in numbers_in(text)[:6]:
            known.topics.put(number, 1.0)
        story, own = self._sandbox.story, self._kit.book.own_verbs
        for word in _WORDS.findall(text.lower()):
            if story.key(word) in own:
                known.hinted.put(story.key(word), None)

    def classify(self, candidate: Candidate, change: Change) -> tuple[Deed, list[int]] | None:
        """The deed that a change amounts to, with its facts; None if it is only noise."""
        sandbox = self._sandbox
        place, world = sandbox.here.place, sandbox.world
        facts = sift(
            sandbox, change.facts, candidate.verb, candidate.target.phrase or candidate.verb
        )
        if change.gain:
            facts = [fact for fact in facts if fact >> 16 in world.owner]
        to = THE_END if change.over else change.place
        if not facts and not change.gain and to == place:
            return None
        gained, lost, destroyed = sandbox.handling(facts)
        owners = {world.owner.get(fact >> 16) for fact in facts}
        base = sandbox.start.snapshot.ram
        if change.gain:
            kind = Kind.POINTS if change.gain > 0 else Kind.HARM
        elif gained:
            kind = Kind.TAKE
        elif destroyed:
            kind = Kind.HARM
        elif lost and owners <= {*lost}:
            kind = Kind.PLACE
        else:
            kind = Kind.UNDO if all(holds(fact, base) for fact in facts) else Kind.CHANGE
        target, tool = candidate.target, candidate.tool
        fact = max(facts, key=lambda f: self._importance(f, gained, target.obj), default=0)
        portable = (
            target.held
            and (tool.held or not tool.phrase)
            and not (gained or lost)
            and world.owner.get(fact >> 16) in (target.obj, tool.obj)
        )
        stop = Stop(place, candidate.command, to, fact, change.gain, portable)
        needs = tuple(thing.phrase for thing in (target, tool) if thing.obj)
        return Deed(stop, kind, candidate.verb, needs), facts

    def _importance(self, fact: int, gained: list[int], target: int) -> tuple[object, ...]:
        """The fact that best stands for a deed: what was got, moved or altered, in that order."""
        world, address = self._sandbox.world, fact >> 16
        owner = world.owner.get(address)
        moved = address in world.parents
        low_byte = moved and address + 1 not in world.parents
        return (
            moved and owner in gained,
            low_byte,
            owner == target,
            address in world.attributes,
            owner is not None,
            len(self._kit.lore.stirred_by.row(fact >> 8)) < 3,
            fact,
        )

    def _keep_lead(self, candidate: Candidate, signature: int) -> None:
        sandbox, target = self._sandbox, candidate.target
        home = -target.obj if target.held and not candidate.tool.phrase else sandbox.here.place
        if candidate.command in self._known.leads.row(home) or sandbox.here.place > ROOM_BITS:
            return
        weight = 0.15 if candidate.verb.startswith(_READING) else 0.5
        if _OBSTACLE.search(sandbox.text[:160]):
            weight *= 3
        if candidate.command in OPPOSITE or candidate.verb.startswith(("take", "open", "enter")):
            weight *= 2
        if candidate.tool.phrase:
            weight /= 3
        reply = replies.readable(sandbox.text[:160]).partition("\n")[0]
        self._known.leads.put(home, candidate.command, Lead(candidate, signature, weight, reply))
