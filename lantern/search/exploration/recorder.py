"""What to remember of a reply: its words, and whether it was a refusal worth coming back to."""

import re
import zlib
from math import log2

from lantern.common.game_commands import DIRECTION_WORDS
from lantern.common.replies import is_from_a_library, is_overloaded
from lantern.common.verbs import READING
from lantern.engine import replies
from lantern.search.actions.candidates import Candidate, numbers_in
from lantern.search.context import SearchContext
from lantern.search.simulation.positions import is_question, room_of
from lantern.search.simulation.reply_classifier import first_line
from lantern.search.state.knowledge import STOCK, Action, Kind, Knowledge, Refusal, Reply
from lantern.search.state.plans import THE_END

_MOST_REPLIES, _REPLY_BYTES = 120, 2500
_MOST_EVENTS, _SHORTEST_EVENT = 12, 120
_WORDS = re.compile(r"[a-z]{3,}")
_OBSTACLE = re.compile(
    rb"(?i)lock|closed|can't|cannot|need|too |first|won't|block|stuck|without|not yet|reach"
)
_PLAIN_VERBS = ("take", "open", "enter", "climb", "unlock")

# The costs of topics.
_QUOTED, _NUMBER, _NAME_OF_NOTHING, _NOUN = 0.5, 1.0, 2.0, 3.0
# The cost of trying a refused command again, and what changes it.
_IF_BARE, _IF_OVERLOADED, _IF_NEARER = 1.5, -2.5, -0.3
_RETRY, _IF_READING, _IF_OBSTACLE, _IF_PLAIN, _IF_PAIR, _IF_FATAL = 2.5, 1.8, -1.3, -1.0, 1.0, -0.5


class Recorder:
    """Writes what the sandbox has just shown into the knowledge."""

    def __init__(self, context: SearchContext, knowledge: Knowledge) -> None:
        self._context, self._sandbox, self._known = context, context.sandbox, knowledge

    def hear(self, candidate: Candidate, signature: int, action: Action | None) -> bool:
        """Take in a reply. Returns whether it is telling: rare, or to a command that works."""
        sandbox, known = self._sandbox, self._known
        place, target = sandbox.here.place, candidate.target
        drawn_by = known.heard.get(signature, ())
        is_event = candidate.command == "wait" and len(sandbox.text) > _SHORTEST_EVENT
        if is_event and len(known.events.row(place)) < _MOST_EVENTS:
            known.events.put(place, sandbox.text[:_REPLY_BYTES], "wait")
        if action is None:
            if candidate.command in DIRECTION_WORDS:
                known.walls.put(place, candidate.command, signature)
            if candidate.verb == "open {0}" and b"lock" in sandbox.text[:120]:
                self._keep_refusal(candidate, signature, firm=True)
            if candidate.verb == "take {0}" and is_overloaded(sandbox.text.decode("latin-1")):
                self._keep_refusal(candidate, signature, _IF_OVERLOADED, firm=True)
            if len(drawn_by) >= STOCK or sandbox.rejected(sandbox.text):
                return False
            if not drawn_by and is_from_a_library(first_line(sandbox.text).decode("latin-1")):
                for anything in range(-STOCK, 0):
                    known.heard.put(signature, anything, None)
                known.counts.put(signature, STOCK)
                return False
            known.counts.put(signature, 1)
        self.mine(sandbox.text, -target.obj if target.held else place)
        if len(drawn_by) < STOCK:
            known.heard.put(signature, target.phrase or place, None)
        is_rare = known.is_rare(signature)
        if is_rare or candidate.verb.partition(" ")[0] in READING:
            ends = action is not None and action.stop.to == THE_END and action.stop.gain <= 0
            self._keep_reply(candidate, signature, action is not None and not ends, fatal=ends)
        if candidate.tool.phrase and (_is_real_use(action) if action else is_rare):
            known.receptive.put(target.phrase, (candidate.verb, 0 if action else signature), None)
        if is_rare and action is None:
            self._keep_refusal(candidate, signature)
        return is_rare or action is not None

    def hear_death(self, candidate: Candidate, signature: int) -> None:
        """What kills now may be safe with the right thing done first."""
        known = self._known
        if len(known.heard.row(signature)) < STOCK:
            known.heard.put(signature, candidate.target.phrase or self._sandbox.here.place, None)
        if known.is_rare(signature) and not self._sandbox.opened_menu():
            self._keep_reply(candidate, signature, worked=False, fatal=True)
            self._keep_refusal(candidate, signature, _IF_FATAL)

    def mine(self, raw: bytes, source: int) -> None:
        """Collect a text's nouns, quotations, numbers and unusual verbs."""
        known, context = self._known, self._context
        if not known.once(zlib.crc32(raw, source & 0xFFFF)):
            return
        self._sandbox.work += 60 + len(raw) / 4
        text, key = raw.decode("latin-1"), self._sandbox.story.key
        for word in context.finder.nouns(raw):
            known.words.put(source, word, None)
            known.topics.put(word, _NOUN if context.finder.is_a_name(word) else _NAME_OF_NOTHING)
        for phrase in context.catalog.quoted_in(text)[:12]:
            known.quoted.put(source if source > 0 else self._sandbox.here.place, phrase, None)
            known.topics.put(phrase, _QUOTED)
        for number in numbers_in(text.partition("score")[0])[:6]:
            known.topics.put(number, _NUMBER)
        for word in _WORDS.findall(text.lower()):
            if key(word) in context.catalog.own_verbs:
                known.hinted.put(key(word), word)

    def _keep_reply(self, candidate: Candidate, signature: int, worked: bool, fatal: bool) -> None:
        """For `findings`, with the object that it is about or the room."""
        sandbox, kept, command = self._sandbox, self._known.replies, candidate.command
        home = -candidate.target.obj or room_of(sandbox.here.place)
        if len(kept.row(home)) < _MOST_REPLIES:
            reply = Reply(command, sandbox.text[:_REPLY_BYTES], signature, worked, fatal)
            kept.put(home, (command, worked), reply)

    def _keep_refusal(
        self, candidate: Candidate, signature: int, cost: float = 0, firm: bool = False
    ) -> None:
        sandbox, known, target = self._sandbox, self._known, candidate.target
        home = -target.obj if target.held and not candidate.tool.phrase else sandbox.here.place
        row = known.refusals.row(home)
        earlier = row.get(candidate.command)
        is_nearer = earlier and earlier.signature != signature and known.counts.get(signature) == 1
        if is_question(sandbox.here.place) or (earlier and not is_nearer):
            return
        is_way, verb = candidate.command in DIRECTION_WORDS, candidate.verb.partition(" ")[0]
        is_obstacle = bool(_OBSTACLE.search(sandbox.text[:160]))
        cost += _RETRY + _IF_READING * (verb in READING) + _IF_OBSTACLE * is_obstacle
        cost += _IF_PLAIN * (is_way or verb in _PLAIN_VERBS) + _IF_PAIR * bool(
            candidate.tool.phrase
        )
        cost += _IF_BARE * (not is_way and not target.phrase)
        cost += (1 + is_way) * log2(1 + sum(other.signature == signature for other in row.values()))
        cost = min(cost, earlier.cost) + _IF_NEARER if earlier else cost
        if is_obstacle and target.phrase and not candidate.tool.phrase:
            for template in self._context.catalog.with_a_tool(candidate.verb):
                known.receptive.put(target.phrase, (template.text, 0 if firm else signature), None)
        reply = " ".join(replies.readable(sandbox.text[:400]).partition("\n\n")[0].split())[:300]
        refusal = Refusal(candidate, signature, cost, reply, sandbox.rolled_dice(), firm)
        known.refusals.put(home, candidate.command, refusal)


def _is_real_use(action: Action) -> bool:
    """Whether a two-object action did more than drop or lose its tool."""
    if action.kind is Kind.STOW:
        return action.candidate.verb.startswith(("put", "give"))
    is_real = action.kind in (Kind.POINTS, Kind.CHANGE, Kind.TRADE)
    return is_real and not action.candidate.verb.startswith("throw")
