"""What the search met and could make nothing of: what a reader's ideas are wanted for."""

import re
from collections.abc import Iterator

from lantern.common.game_commands import DIRECTION_WORDS
from lantern.common.text import clip
from lantern.engine import replies
from lantern.search.context import SearchContext
from lantern.search.state.knowledge import COMMON, Knowledge
from lantern.search.study.names import Names
from lantern.study_protocol import Obstacle

READING = ("examine", "read", "look", "search", "ask", "talk", "listen", "consult", "tell")
_TELLING = re.compile(
    r"""\d|["\u201c]|\b[A-Z]{3,}\b|(?i:\b(must|need|should|only|if you|password|code|say|want)\b)"""
)
_ABOUT_A_NUMBER = re.compile(r" (about|for) \d")
_WANTING = re.compile(r"(?i)\b(need|without|first|until|unless|too|locked|stuck|won't|blocks?)\b")
_NEEDING = re.compile(r"(?i)\b(reach|hot|high|stuck|won't|stops?|says?|without|need)\b")
_PAIRS_OF_NOTE = ("give", "show", "put", "unlock", "attack")
_PLAIN_VERBS = ("take", "open", "enter", "climb", "unlock", "turn on", "push", "pull", "move")


def one_line(raw: bytes, limit: int) -> str:
    """A reply on one line. A long one loses its middle, and any ending's banner."""
    text = " ".join(replies.readable(raw).partition("***")[0].split())
    return clip(text, limit)


def is_beside_the_point(known: Knowledge, command: str, reply: bytes) -> bool:
    """Whether a reply is really to a taking, or to a word that stood for something else."""
    return reply.lstrip().startswith(b"(first") or any(map(known.is_backdrop, command.split()[1:]))


class Obstacles:
    """Each method gives one kind, the most promising first."""

    def __init__(self, context: SearchContext, known: Knowledge, names: Names) -> None:
        self._creatures, self._known, self._names = context.stats.creatures, known, names

    def refusals(self) -> list[Obstacle]:
        known, names = self._known, self._names
        found: dict[object, tuple[float, Obstacle]] = {}
        worked = {action.stop.command for row in known.actions.values() for action in row.values()}
        for place, row in known.refusals.items():
            ways = {command for _, command in known.ways.row(place)}
            for command, refusal in sorted(row.items(), key=lambda item: item[1].cost):
                if command in worked or command in ways or command.startswith(READING):
                    continue
                if len(known.heard[refusal.signature]) >= COMMON or not refusal.reply:
                    continue
                if is_beside_the_point(known, command, refusal.reply.encode()):
                    continue
                if refusal.candidate.tool.phrase and not command.startswith(_PAIRS_OF_NOTE):
                    continue
                is_way = command in DIRECTION_WORDS
                rank = 2 ** (1.5 - refusal.cost) + 2 * is_way + 2 * bool(_WANTING.search(refusal.reply))
                rank += command.startswith(_PLAIN_VERBS) + min(len(refusal.reply), 160) / 80
                rank -= 2 * (command.startswith("take") and not _NEEDING.search(refusal.reply))
                rank -= 2 * (not is_way and not refusal.candidate.target.phrase)
                if rank < 2 and len(refusal.reply) < 45:  # most likely the library's own
                    continue
                text = f"{command} -> {refusal.reply}"
                obstacle = Obstacle(kind="refusal", room=names.room(place), text=text)
                found.setdefault(refusal.signature, (rank, obstacle))
        for number, obstacle in enumerate(self._dangerous_ways()):
            found["way", number] = 3.4 - number / 4, obstacle
        return _spread(sorted(found.values(), key=lambda pair: -pair[0]))

    def people(self) -> list[Obstacle]:
        known, names = self._known, self._names
        return [
            Obstacle(kind="person", room=names.room(-obj), text=names.thing(obj))
            for obj, sighting in known.sightings.items()
            if self._creatures.get(sighting.phrase) and obj not in known.carried
            if not known.is_backdrop(sighting.phrase)
        ]

    def texts(self) -> list[Obstacle]:
        """Those with a number, a name or an instruction in them come first."""
        found: dict[str, tuple[float, Obstacle]] = {}
        asked_for = {c for row in self._known.ideas.values() for idea in row for c in idea}
        for home, row in self._known.replies.items():
            for remark in row.values():
                if not remark.command.startswith(READING) or len(remark.text) < 45:
                    continue
                if not is_beside_the_point(self._known, remark.command, remark.text):
                    text = one_line(remark.text, 420)
                    rank = min(len(_TELLING.findall(text)), 3) + min(len(text), 240) / 120
                    rank += 1.5 * remark.command.startswith("read") - len(remark.text) / 700
                    rank += 2 * (remark.command in asked_for) - 3 * bool(
                        _ABOUT_A_NUMBER.search(remark.command)
                    )
                    room, said = self._names.room(home), f"{remark.command} -> {text}"
                    found.setdefault(text[:80], (rank, Obstacle(kind="text", room=room, text=said)))
        return _spread(sorted(found.values(), key=lambda pair: -pair[0]))

    def unused_things(self) -> list[Obstacle]:
        """What can be carried, and has not been named by any command that mattered."""
        known, names = self._known, self._names
        mattered = known.useful
        used = {
            phrase
            for row in known.actions.values()
            for action in row.values()
            if action.stop.identity in mattered and not action.stop.command.startswith("take ")
            for phrase in (action.candidate.target.phrase, action.candidate.tool.phrase)
        }
        return [
            Obstacle(kind="unused thing", room=names.room(-obj), text=names.thing(obj))
            for obj in known.carried
            if known.sightings[obj].phrase not in used
        ]

    def _dangerous_ways(self) -> Iterator[Obstacle]:
        known, names = self._known, self._names
        for place in known.lit:
            ways = {command: to for to, command in known.ways.row(place)}
            dark = [c for c, to in ways.items() if to != place and names.is_dark(to)]
            for command in dark[:1]:
                text = f"{command} -> it is dark there, and no light has been brought"
                yield Obstacle(kind="refusal", room=names.room(place), text=text)
            for remark in known.replies.row(place).values():
                if remark.fatal and remark.command in DIRECTION_WORDS - ways.keys():
                    text = f"{remark.command} -> (fatal) {one_line(remark.text, 200)}"
                    yield Obstacle(kind="refusal", room=names.room(place), text=text)
                    break


def _spread(ranked: list[tuple[float, Obstacle]]) -> list[Obstacle]:
    """Best first, but with each further one of a room, or of a thing, moved down."""
    seen: list[str] = []
    marked = []
    for rank, obstacle in ranked:
        subject = obstacle.room + obstacle.text.partition(" ->")[0].split()[-1]
        marked.append((rank - seen.count(obstacle.room) / 2 - 2 * seen.count(subject), obstacle))
        seen += [obstacle.room, subject]
    return [obstacle for _, obstacle in sorted(marked, key=lambda pair: -pair[0])]
