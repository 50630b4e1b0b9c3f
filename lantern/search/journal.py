"""Writing down what a batch reaches and reads, for later batches and for the model."""

import re

from lantern.search.actions.candidates import numbers_in
from lantern.search.actions.objects import ObjectFinder
from lantern.search.actions.templates import TemplateCatalog
from lantern.search.knowledge import Discovery, Knowledge, Remark
from lantern.search.simulation.positions import ROOM_BITS, Node, Position
from lantern.search.simulation.sandbox import Sandbox

_NAME_COST, _WORD_COST, _QUOTE_COST, _NUMBER_COST = 1.5, 0.7, 0.3, 0.0
"""Of each kind of topic. A word that names no object is likelier to be a password."""
_MOST_QUOTES = 6


class Journal:
    """Keeps the best nodes of one batch, and files their lines in `Knowledge`."""

    def __init__(
        self,
        sandbox: Sandbox,
        known: Knowledge,
        finder: ObjectFinder,
        catalog: TemplateCatalog,
        moves: int,
    ) -> None:
        self._sandbox, self._known, self._moves = sandbox, known, moves
        self._finder, self._catalog = finder, catalog
        self._found: dict[Discovery, Node] = {}
        self._firsts: dict[Node, list[str]] = {}
        self._visits = dict(known.visits)
        self._texts: set[bytes] = set()
        self._read: set[tuple[int, bytes]] = set()
        self.best = self.highest = sandbox.root
        """The nodes with the most points: within the moves left, and at any depth."""

    def reach(self, node: Node, is_way: bool = False) -> None:
        """Note where a move has led. `is_way` says that the command itself moved the player."""
        now, before = node.position, (node.parent or node).position
        self.compare(node)
        if now.rewards:
            self.discover("reward", self._known.identify(node.step()), node)
        if now.spot != before.spot and now.place <= ROOM_BITS and not now.over:
            self.see(now)
            self.discover("room", now.spot, node)
            is_way = is_way or node.command in self._catalog.directions
            if is_way and before.place != now.place and before.place <= ROOM_BITS:
                self._known.ways.setdefault(before.place, {})[node.command] = now.place

    def see(self, position: Position) -> None:
        rooms = self._known.rooms
        if not rooms.setdefault(position.place, b"") and not position.dark:
            rooms[position.place] = self._sandbox.description(position)

    def compare(self, node: Node) -> None:
        if node.position.score >= self.best.position.score:
            if _merit(node) > _merit(self.highest):
                self.highest = node
            if node.depth <= self._moves and _merit(node) > _merit(self.best):
                self.best = node

    def discover(self, kind: str, number: int, node: Node) -> None:
        earlier = self._found.get((kind, number))
        if earlier is None and (kind, number) not in self._known.discoveries and number > 0:
            self._firsts.setdefault(node, []).append(kind)
        if earlier is None or node.depth < earlier.depth:
            self._found[kind, number] = node

    def firsts(self, node: Node) -> list[str]:
        """The kinds of discovery that a node was the first ever to make."""
        return self._firsts.get(node, [])

    def file(self) -> None:
        known = self._known
        for discovery, node in self._found.items():
            known.visits[discovery] = self._visits.get(discovery, 0) + 1
            if discovery not in known.discoveries or node.depth < len(known.discoveries[discovery]):
                known.discoveries[discovery] = node.line()
        known.routes[_merit(self.best)] = self.best.line()

    def is_new(self, text: bytes) -> bool:
        """Whether a reply has a line that no batch has seen before."""
        if text in self._texts:
            return False
        self._texts.add(text)
        seen = self._known.lines
        unseen = [hash(line) for line in lines_of(text) if hash(line) not in seen]
        seen.update(dict.fromkeys(unseen, 0))
        return bool(unseen)

    def remark(self, room: int, command: str, text: bytes, worked: bool) -> None:
        """Keep a reply that the model may want to read."""
        signature, remarks = self._sandbox.signature(text), self._known.remarks
        if signature not in remarks:
            remarks[signature] = Remark(room, command, text, worked)

    def read(self, room: int, text: bytes) -> None:
        """Collect the nouns, numbers, quoted phrases and unusual verbs of a text."""
        if (room, text) in self._read:
            return
        self._read.add((room, text))
        known, finder = self._known, self._finder
        if known.count("read", room, text):
            return
        nouns, words = finder.nouns(text), text.decode("latin-1")
        finder.look_again(room, nouns)
        known.words.setdefault(room, {}).update(dict.fromkeys(nouns, True))
        for noun in nouns:
            known.topics.setdefault(noun, _NAME_COST if finder.is_a_name(noun) else _WORD_COST)
        for number in numbers_in(words.partition("Score")[0].partition("Release")[0]):
            known.topics.setdefault(number, _NUMBER_COST)
        for phrase in self._catalog.quoted_in(words)[:_MOST_QUOTES]:
            known.topics[phrase] = _QUOTE_COST
            known.quoted.setdefault(room, {})[phrase] = True
        spells = set(re.findall("([a-z]{3,}) spell", words.lower())).intersection(nouns)
        for word in re.findall("[a-z]{3,}", words.lower()):
            if (key := self._sandbox.story.key(word)) in self._catalog.own_verbs or word in spells:
                known.named_verbs[key] = word


def lines_of(text: bytes) -> list[bytes]:
    """The lines of a reply, less blank ones and the padded status line of an old story."""
    return [line for line in text.split(b"\n") if len(line) > 2 and b"   " not in line]


def _merit(node: Node) -> tuple[int, int]:
    return node.position.score, -node.depth
