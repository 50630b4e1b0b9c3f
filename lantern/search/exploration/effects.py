"""Discovery: what to remember of a command's reply and its effect."""

import re
import zlib

from lantern.common.game_commands import DIRECTION_WORDS
from lantern.engine import replies
from lantern.search.actions.candidates import Candidate, numbers_in
from lantern.search.context import SearchContext
from lantern.search.simulation.memory_diff import address_of, holds
from lantern.search.simulation.noise import sift
from lantern.search.simulation.positions import Change, is_question, room_of
from lantern.search.state.knowledge import (
    COMMON,
    REJECTED,
    STOCK,
    WORKED,
    Deed,
    Kind,
    Knowledge,
    Lead,
    Remark,
)
from lantern.search.state.plans import THE_END, Stop

_READING = ("examine", "read", "look", "search", "smell", "listen", "ask", "tell", "consult")
_MOST_REMARKS, _REMARK_BYTES = 120, 1500
_WORDS = re.compile(r"[a-z]{3,}")
_OBSTACLE = re.compile(
    rb"(?i)lock|closed|can't|cannot|need|too |first|won't|block|stuck|without|not yet|reach"
)


class EffectRecorder:
    """Writes what the sandbox has just shown into the knowledge."""

    def __init__(self, context: SearchContext, knowledge: Knowledge) -> None:
        self._context, self._sandbox, self._known = context, context.sandbox, knowledge

    def hear(self, candidate: Candidate, deed: Deed | None) -> bool:
        """Take in the reply. Returns whether a lead has just been refused in a new way."""
        sandbox, known = self._sandbox, self._known
        signature, worked = sandbox.signature(sandbox.text), deed is not None
        if not worked and candidate.command in DIRECTION_WORDS:
            known.refusals.put(sandbox.here.place, candidate.command, signature)
        if candidate.tool.phrase:
            answer = WORKED if worked else REJECTED if sandbox.rejected(sandbox.text) else signature
            known.note_tool(candidate.verb, candidate.tool.phrase, answer)
        drawn_by = known.heard.get(signature, ())
        if not worked and (len(drawn_by) >= STOCK or sandbox.rejected(sandbox.text)):
            return False
        unheard = not drawn_by
        place, target = sandbox.here.place, candidate.target
        self.mine(sandbox.text, -target.obj if target.held else place)
        if len(drawn_by) < STOCK:
            known.heard.put(signature, target.phrase or place, None)
        if worked and candidate.tool.obj:
            known.swept.put(("used", place, candidate.tool.obj), 0)
        rare = len(known.heard[signature]) < COMMON
        if rare or candidate.verb.startswith(_READING):
            ends = deed is not None and deed.stop.to == THE_END and deed.stop.gain <= 0
            self.keep_remark(candidate, worked and not ends, fatal=ends)
        if _is_gesture(candidate, deed) and not _OBSTACLE.search(sandbox.text[:160]):
            known.gestures.put(place, candidate.command, signature)
        if candidate.tool.phrase and (_is_real_use(deed, target.obj) if deed else rare):
            known.keen.put(target.phrase, (candidate.verb, 0 if worked else signature), None)
        return rare and not worked and not self._keep_lead(candidate, signature) and unheard

    def keep_remark(self, candidate: Candidate, worked: bool, fatal: bool = False) -> None:
        """Keep the latest reply for `findings`, with the object that it is about or the room."""
        sandbox, remarks = self._sandbox, self._known.remarks
        home = -candidate.target.obj or room_of(sandbox.here.place)
        if len(remarks.row(home)) < _MOST_REMARKS and not sandbox.here.dark:
            text, command = sandbox.text[:_REMARK_BYTES], candidate.command
            remark = Remark(command, text, sandbox.signature(text), worked, fatal)
            remarks.put(home, (command, worked), remark)

    def mine(self, raw: bytes, source: int) -> None:
        """Collect a text's nouns, quotations, numbers and unusual verbs."""
        known, mark = self._known, zlib.crc32(raw, source & 0xFFFF)
        if mark in known.read:
            return
        known.read.put(mark, None)
        self._sandbox.work += 60 + len(raw) / 4
        text = raw.decode("latin-1")
        for word in self._context.finder.nouns(raw):
            known.words.put(source, word, None)
            known.topics.put(word, 3.0)
        for phrase in self._context.catalog.quoted_in(text)[:12]:
            known.quoted.put(source if source > 0 else self._sandbox.here.place, phrase, None)
            known.topics.put(phrase, 0.5)
        for number in numbers_in(text)[:6]:
            known.topics.put(number, 1.0)
        story, own = self._sandbox.story, self._context.catalog.own_verbs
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
            facts = [fact for fact in facts if address_of(fact) in world.owner]
        to = THE_END if change.over else change.place
        if not facts and not change.gain and to == place:
            return None
        gained, lost, destroyed = sandbox.handling(facts)
        owners = {world.owner.get(address_of(fact)) for fact in facts}
        base = sandbox.start.snapshot.ram
        on_the_way = sandbox.text.lstrip().startswith(b"(") and not candidate.verb.startswith(
            "take"
        )
        if on_the_way and gained and owners <= {*gained} and to == place:
            if "{0}" in candidate.verb:
                return None  # it began by taking: the rest is tried once that is held
            facts, gained = [f for f in facts if address_of(f) not in world.parents] or facts, []
        if (
            to == place
            and not (change.gain or gained or lost)
            and self._is_by_chance(candidate, owners)
        ):
            return None
        if change.gain:
            kind = Kind.POINTS if change.gain > 0 else Kind.HARM
        elif set(destroyed) & {*lost, candidate.target.obj} and owners <= {*destroyed, *lost}:
            kind = Kind.HARM
        elif gained and not destroyed:
            kind = Kind.TAKE
        elif lost and owners <= {*lost, None}:
            kind = Kind.PLACE
        elif destroyed and lost:
            kind = Kind.TRADE
        else:
            kind = Kind.UNDO if all(holds(fact, base) for fact in facts) else Kind.CHANGE
        target, tool = candidate.target, candidate.tool
        fact = max(facts, key=lambda f: self._importance(f, gained, target.obj), default=0)
        portable = (
            target.held
            and (tool.held or not tool.phrase)
            and not (gained or lost)
            and world.owner.get(address_of(fact)) in (target.obj, tool.obj)
        )
        remark = 0
        if change.gain > 0 and (change.died or (to == place and not fact)):
            remark = sandbox.signature(sandbox.text) * (candidate.command != "wait")
        stop = Stop(place, candidate.command, to, fact, change.gain, portable, remark)
        needs = tuple(thing.phrase for thing in (target, tool) if thing.obj)
        own = target.obj and not lost and world.owner.get(address_of(fact)) == target.obj
        home = -target.obj if own or portable else place
        return Deed(stop, kind, candidate.verb, needs, home), facts

    def _is_by_chance(self, candidate: Candidate, owners: set[int | None]) -> bool:
        """A stock reply to a command may still shift the dice, and so what others do."""
        signature, known = self._sandbox.signature(self._sandbox.text), self._known
        return (
            bool(candidate.target.phrase)
            and owners.isdisjoint((candidate.target.obj, candidate.tool.obj))
            and known.idle_replies.get(signature, 0) >= COMMON
            and len(known.heard.row(signature)) >= 2
        )

    def _importance(self, fact: int, gained: list[int], target: int) -> tuple[object, ...]:
        """The fact that best stands for a deed: what was got, moved or altered, in that order."""
        world, address = self._sandbox.world, address_of(fact)
        owner = world.owner.get(address)
        moved = address in world.parents
        low_byte = moved and address + 1 not in world.parents
        return (
            moved and owner in gained,
            low_byte,
            owner == target,
            address in world.attributes,
            owner is not None,
            len(self._context.stats.stirred_by.row(fact >> 8)) < 3,
            fact,
        )

    def _keep_lead(self, candidate: Candidate, signature: int) -> bool:
        """Returns whether the command was not a lead already."""
        sandbox, target = self._sandbox, candidate.target
        home = -target.obj if target.held and not candidate.tool.phrase else sandbox.here.place
        if is_question(sandbox.here.place):
            return True
        if candidate.command in self._known.leads.row(home):
            return False
        weight = 0.15 if candidate.verb.startswith(_READING) else 0.5
        if is_obstacle := _OBSTACLE.search(sandbox.text[:160]):
            weight *= 3
        if candidate.command in DIRECTION_WORDS or candidate.verb.startswith(
            ("take", "open", "enter")
        ):
            weight *= 2
        chancy = sandbox.rolled_dice()
        if candidate.clued or chancy:
            weight *= 1.5
        elif candidate.tool.phrase:
            weight /= 3
        if is_obstacle or candidate.command in DIRECTION_WORDS:
            for noun in self._context.finder.nouns(sandbox.text[:200]):
                if noun not in candidate.command:
                    self._known.asked_for.put(noun, None)
        if is_obstacle and target.phrase and not candidate.tool.phrase:
            for template in self._context.catalog.with_a_tool(candidate.verb):
                self._known.keen.put(target.phrase, (template.text, 0), None)
        alike = sum(lead.signature == signature for lead in self._known.leads.row(home).values())
        weight /= 1 + alike * (candidate.command not in DIRECTION_WORDS)
        reply = " ".join(replies.readable(sandbox.text[:400]).partition("\n\n")[0].split())[:200]
        return self._known.leads.put(
            home, candidate.command, Lead(candidate, signature, weight, reply, chancy)
        )


def _is_gesture(candidate: Candidate, deed: Deed | None) -> bool:
    """Whether a command is aimed at the surroundings, and neither reads nor moves anything."""
    plain = candidate.tool.phrase or candidate.target.held or candidate.command in DIRECTION_WORDS
    return not (
        plain
        or candidate.verb.startswith((*_READING, "drop"))
        or (deed and deed.kind is not Kind.CHANGE)
    )


def _is_real_use(deed: Deed, target: int) -> bool:
    """Whether a two-object deed did more than drop or lose its tool."""
    if deed.kind is Kind.PLACE:
        return deed.verb.startswith("put") and deed.stop.fact & 0xFF == target & 0xFF
    return deed.kind in (Kind.POINTS, Kind.CHANGE, Kind.TRADE) and not deed.verb.startswith("throw")
