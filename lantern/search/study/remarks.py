"""Sorting what the story has said: the author's own texts, open obstacles, and stock replies."""

import re
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from lantern.common.game_commands import DIRECTION_WORDS
from lantern.common.replies import is_overloaded, is_stock_refusal
from lantern.common.text import clip
from lantern.common.verbs import READING
from lantern.engine import replies
from lantern.search.simulation.positions import room_of
from lantern.search.state.knowledge import COMMON, STOCK, Knowledge, Refusal, Reply
from lantern.search.study.names import Names
from lantern.study_protocol import Remark

_LONGEST_TEXT, _LONGEST_REPLY = 1500, 1000
GRAVE = 4
"""An obstacle of this rank is likelier a puzzle than the edge of the map."""
_WAYS_OF_A_ROOM = 2
_CURT = 45
"""A shorter reply is a stock one, unless it says what is wanting or answers a plain command."""
_CLUE = re.compile(
    r"""\d|["\u201c]|\b[A-Z]{3,}\b|(?i:\b(must|need|should|only|if you|password|code|say|want)\b)"""
)
_WANTING = re.compile(
    r"(?i)\b(need|without|first|until|unless|too|locked|stuck|won't|blocks?|reach|stops?|guard)"
)
_NOTHING_TO_READ = re.compile(
    r"(?i)nothing (new|special|of interest|unusual|behind|under|in|on|but)"
    r"|^[^.]*is (empty|closed|open)\.$"
    r"|^(be serious|how (does|can)|you can(no|')t|you (find|hear|smell) nothing)"
)
_DENIAL = re.compile(r"(There|You|It|That) (do|does|is|are|ca|wo)n't\b")
_ASIDE = re.compile(r"^(\([^()]{1,40}\) ?)+")
_WORD = re.compile(r"[\w'-]+")
_NAMED = re.compile(r"(\b(the|an?|some|your) ([\w'-]+ ){0,3})?\*")
_PAIRS_OF_NOTE = ("give", "show", "put", "unlock", "attack", "ask", "tell", "consult")
_PLAIN_VERBS = ("take", "open", "enter", "climb", "unlock", "turn on", "push", "pull", "move")


class Ranked(NamedTuple):
    """A remark, the room that it belongs to, and how much it promises."""

    place: int
    rank: float
    remark: Remark


def one_line(raw: bytes | str, limit: int = _LONGEST_REPLY) -> str:
    """A reply on one line, without any ending's banner. A very long one loses its middle."""
    return clip(" ".join(replies.readable(raw).partition("***")[0].split()), limit)


class Remarks:
    """Each list has a wording once, and the most promising first."""

    def __init__(self, known: Knowledge, names: Names) -> None:
        self._known, self._names = known, names
        heard = [reply for row in known.replies.values() for reply in row.values()]
        self._ambient = _ambient_lines(heard)
        self._described = {line for look in known.lit.values() for line in _lines(look)}
        drawn = {(_gist(r.command, self._line(r.text)), *r.command.split()[-1:]) for r in heard}
        self._drawn_by = Counter(gist for gist, *_ in drawn)
        actions = (action for row in known.actions.values() for action in row.values())
        self._worked = {(a.stop.place, a.stop.command) for a in actions}
        self._done_at = {command: room_of(place) for place, command in sorted(self._worked)}
        for (_, steps), record in known.idea_records.items():
            if record.has_worked and len(steps) == 1:
                typed = known.wordings.get(steps[0], steps[0])
                self._done_at.setdefault(typed, room_of(record.place))
        self._worked |= {(at, way[1]) for at, row in known.ways.items() for way in row}
        self._worked_somewhere = {c for _, c in self._worked if c not in DIRECTION_WORDS}
        self._overcome = {
            refusal.signature
            for home, row in known.refusals.items()
            for refusal in row.values()
            if self._is_solved(home, refusal) and not refusal.firm
        }
        self.obstacles = _spread([*self._refusals(), *self._dark_ways()])
        said = [
            (self._place(home), reply)
            for home, row in known.replies.items()
            for reply in row.values()
            if self._is_the_authors(reply)
        ]
        shown = {ranked.remark.reply[:60] for ranked in self.obstacles}
        texts = [self._text(*pair) for pair in said if _is_reading(pair[1])]
        self.texts = _spread([*texts, *self._events()], shown)
        others = [self._other(*pair) for pair in said if not _is_reading(pair[1])]
        self.others = _spread([ranked for ranked in others if ranked.rank > 0], shown)

    def clean(self, raw: bytes) -> str:
        """A text without the lines that come and go with any command, such as a bird's song."""
        first, *rest = _lines(raw) or ("",)
        return "\n".join([first, *(line for line in rest if line not in self._ambient)])

    def _line(self, raw: bytes, limit: int = _LONGEST_REPLY) -> str:
        """Also without any room's description."""
        lines = self.clean(raw).split("\n")
        said = " ".join(line for line in lines if line not in self._described)
        return clip(" ".join(said.split()), limit)

    def _events(self) -> list[Ranked]:
        """What the story has told by itself, on an arrival or as time passed. Each line once."""
        found, told = [], set(self._described)
        for place, row in self._known.events.items():
            for raw, command in row.items():
                lines = [line for line in _lines(raw) if line not in told]
                told.update(lines)
                if len(text := one_line(" ".join(lines), _LONGEST_TEXT)) >= 2 * _CURT:
                    rank = min(len(_CLUE.findall(text)), 3) + min(len(text), 240) / 120
                    found.append(self._ranked(room_of(place), rank, command, text))
        return found

    def _place(self, home: int) -> int:
        sighting = self._known.sightings.get(-home)
        return sighting.place if sighting else room_of(home)

    def _ranked(
        self, place: int, rank: float, command: str, text: str, did: bool = False
    ) -> Ranked:
        room = self._names.room(place)
        return Ranked(place, rank, Remark(room=room, command=command, reply=text, worked=did))

    def _is_solved(self, home: int, refusal: Refusal) -> bool:
        command, target = refusal.candidate.command, refusal.candidate.target
        is_had = command.startswith("take ") and target.obj in self._known.carried
        return is_had or (home, command) in self._worked or command in self._worked_somewhere

    def _is_beside_the_point(self, command: str, reply: str) -> bool:
        """Whether a reply is really to a taking, or to a word that stood for something else."""
        names_backdrop = any(map(self._known.is_backdrop, command.split()[1:]))
        is_for_taking = re.match(r"\s*\([^\n]{0,12}\btak(e|ing)\b", reply)
        return names_backdrop or bool(is_for_taking)

    def _count_drawn(self, command: str, text: str, signature: int) -> int:
        """How many things have drawn these words."""
        return max(len(self._known.heard.row(signature)), self._drawn_by[_gist(command, text)])

    def _is_the_authors(self, reply: Reply) -> bool:
        text = self._line(reply.text)
        drawn_by = self._count_drawn(reply.command, text, reply.signature)
        if reply.command == "wait":  # it is among the events
            return False
        if not text or self._is_beside_the_point(reply.command, one_line(reply.text)):
            return False
        if _is_reading(reply):
            most = STOCK if reply.command.startswith(("examine", "read")) else 2
            return len(text) >= 120 or not (drawn_by >= most or _NOTHING_TO_READ.search(text))
        is_stale = not reply.worked and reply.signature in self._overcome
        is_stale |= reply.command in DIRECTION_WORDS and not reply.fatal
        return not is_stale and (drawn_by < 2 or len(text) >= 120) and len(text) >= _CURT

    def _refusals(self) -> list[Ranked]:
        found, ways = [], Counter[int]()
        for home, row in self._known.refusals.items():
            for refusal in sorted(row.values(), key=lambda refusal: -len(refusal.reply)):
                if ranked := self._obstacle(home, refusal):
                    is_way = ranked.remark.command in DIRECTION_WORDS
                    ways[home] += is_way
                    is_needless = is_way and ways[home] > _WAYS_OF_A_ROOM
                    found += [ranked] * (ranked.rank >= GRAVE or not is_needless)
        return found

    def _obstacle(self, home: int, refusal: Refusal) -> Ranked | None:
        command, _, target, tool = refusal.candidate
        kept = self._known.replies.row(-target.obj or home).get((command, False))
        is_kept = kept is not None and kept.signature == refusal.signature
        reply, is_fatal = (
            (self._line(kept.text), kept.fatal) if kept and is_kept else (refusal.reply, False)
        )
        is_way, verb = command in DIRECTION_WORDS, command.partition(" ")[0]
        if self._is_solved(home, refusal) or refusal.signature in self._overcome:
            return None
        if is_overloaded(reply) and verb == "take":
            return None
        if verb in READING or self._is_beside_the_point(command, refusal.reply):
            return None
        drawn_by = self._count_drawn(command, reply, refusal.signature)
        is_wanting = bool(_WANTING.search(reply))
        is_stock = drawn_by >= COMMON or (is_stock_refusal(reply) and not is_wanting) or not reply
        is_odd = tool.phrase and not command.startswith(_PAIRS_OF_NOTE)
        rank = 1.5 * is_way + (is_way or command.startswith(_PLAIN_VERBS)) + 2 * is_wanting
        rank += 2 * refusal.firm + min(len(reply), 160) / 80 - bool(tool.phrase) - (drawn_by > 1)
        rank -= (not is_way) * (is_fatal + 2 * (not target.phrase)) + (
            verb == "take" and not is_wanting
        )
        if rank < 2 or is_odd or (is_stock and not refusal.firm):
            return None
        return self._ranked(self._place(home), rank, command, "(fatal) " * is_fatal + reply)

    def _dark_ways(self) -> list[Ranked]:
        known = self._known
        return [
            self._ranked(place, 4, command, f"{self._names.room(to)}: no light has been brought.")
            for place in known.lit
            for to, command in known.ways.row(place)
            if to in known.dark and to not in known.lit
        ]

    def _text(self, place: int, reply: Reply) -> Ranked:
        """Those with a number, a name or an instruction in them come first."""
        text, verb = self._line(reply.text, _LONGEST_TEXT), reply.command.partition(" ")[0]
        rank = min(len(_CLUE.findall(text)), 3) + min(len(text), 240) / 120 + 1.5 * (verb == "read")
        rank += (verb == "examine") - 3 * bool(re.search(r" (about|for) \d", reply.command))
        return self._ranked(place, rank, reply.command, text)

    def _other(self, place: int, reply: Reply) -> Ranked:
        """What has worked, with the story's words for it; and the longer of the other replies."""
        text = "(fatal) " * reply.fatal + self._line(reply.text)
        worked = reply.worked and not _DENIAL.match(text)
        if worked and (place, reply.command) not in self._worked:  # the thing has been carried
            place = self._done_at.get(reply.command, place)
        is_pair = bool(re.search(r" (with|at|to|in|on|under|from) \w", reply.command))
        rank = min(len(text), 240) / 80 + 2 * worked + bool(_WANTING.search(text)) - 1
        rank += reply.command.startswith(_PLAIN_VERBS)
        return self._ranked(place, rank - is_pair / 2, reply.command, text, worked)


@lru_cache(maxsize=1 << 14)
def _lines(raw: bytes) -> tuple[str, ...]:
    """Without any "(Taken)" at the start."""
    lines = replies.readable(raw).partition("***")[0].split("\n")
    return tuple(text for line in lines if (text := _ASIDE.sub("", line.strip())))


def _ambient_lines(heard: list[Reply]) -> set[str]:
    """Those that have followed several different first lines."""
    pairs = {(lines[0], line) for r in heard if (lines := _lines(r.text)) for line in lines[1:]}
    return {line for line, times in Counter(line for _, line in pairs).items() if times >= COMMON}


@lru_cache(maxsize=1 << 14)
def _gist(command: str, text: str) -> str:
    """How a reply begins, less the command's words and whatever describes its nouns."""
    words = ("*" if word in command.split() else word for word in _WORD.findall(text[:200].lower()))
    return " ".join(_NAMED.sub("", " ".join(words)).split())[:60]


def _is_reading(reply: Reply) -> bool:
    return reply.command.partition(" ")[0] in READING


def _spread(found: list[Ranked], shown: set[str] | None = None) -> list[Ranked]:
    """Each wording once. Each further remark of a room, or on one thing, is moved down."""
    shown, seen, kept = set() if shown is None else shown, Counter[object](), []
    for place, rank, remark in sorted(found, key=lambda r: (-r.rank, len(r.remark.command))):
        if shown.isdisjoint(marks := {_gist(remark.command, remark.reply), remark.reply[:60]}):
            shown |= marks
            subject = place, remark.command.split()[-1:][0] if remark.command else ""
            kept.append(Ranked(place, rank - seen[place] / 4 - seen[subject], remark))
            seen.update([place, subject])
    return sorted(kept, key=lambda ranked: -ranked.rank)
