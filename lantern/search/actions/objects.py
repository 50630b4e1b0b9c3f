"""The things within the player's reach, each with a name that the parser accepts."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from lantern.common.game_commands import DIRECTIONS, is_obscene
from lantern.common.verbs import META_VERBS
from lantern.engine.grammar import Grammar
from lantern.engine.zmachine import ZMachine
from lantern.search.simulation.positions import room_of
from lantern.search.simulation.sandbox import Sandbox

_WORD = re.compile(r"[a-z][a-z-]+[a-z]|\b[a-z]{2}\b")
_TOKEN = re.compile(r"[\w-]+|[^\w\s]")
_FUNCTION_WORDS = """
    a an the and or but of to in on at by for from with into onto off over under it its is are was
    be you your me my myself self yourself he she him her his they them their this that these those
    all any some one two three four five other each every both no not yes here there then than so
    as if can do go see have has had way now very too again which what who inside outside except
    everything anything something nothing six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen twenty another above below beneath behind beyond
    between through across along against toward towards lit unlit lighted
"""
_NOT_THINGS = frozenset([*_FUNCTION_WORDS.split(), *DIRECTIONS, *(META_VERBS - {"tree", "menu"})])
_SECOND_LOOKS = frozenset([2, 3, 7, 18, 47, 123, 322, 843, 2207])
_LIFELESS = re.compile(rb"(?i)(n't|not|cannot) (can )?(talk|speak)|animate|not a verb|talking to")


class Thing(NamedTuple):
    """Something to name in a command. `obj` is 0 for scenery known only as a word."""

    phrase: str
    obj: int = 0
    held: bool = False
    state: int = 0
    """A hash of its attributes and properties."""


def nouns_in(text: str, story: ZMachine, grammar: Grammar) -> list[str]:
    """The words of a text that the story's parser knows as names, in order."""
    words = dict.fromkeys(_WORD.findall(text.lower()))
    known = (w for w in words if w not in _NOT_THINGS and story.key(w) in grammar.nouns)
    return [word for word in known if not is_obscene(word)]


def things_in(text: str, story: ZMachine, grammar: Grammar, room: int, player: int) -> list[str]:
    """Those of `nouns_in` that name a thing here, leaving out the words that only describe one.

    Inform's dictionary takes adjectives for nouns, but its object tree holds all that is in sight.
    """
    nouns = nouns_in(text, story, grammar)
    if not grammar.from_inform or room not in story.objects or not story.synonyms:
        return nouns
    around = set(story.descendants(room)) - {player, *(story.descendants(player) if player else ())}
    names = {obj: _WORD.findall(story.name(obj).lower()) for obj in around}
    owners: dict[str, set[int]] = {}
    for obj, name in names.items():
        for word in (*story.synonyms.get(obj, ()), *name):
            owners.setdefault(story.key(word), set()).add(obj)
    listed = {word for words in story.synonyms.values() for word in words}
    listed |= {verb for line in grammar.lines for verb in line.verbs}
    heads: dict[str, set[int]] = {}
    for word, following in pairwise([*_TOKEN.findall(text.lower().replace("'s ", " ")), ""]):
        named = owners.get(story.key(word), set())
        describes = following in nouns and (
            not named or named & owners.get(story.key(following), set())
        )
        # A word that no object lists may be matched by an object's own code.
        if word in nouns and not describes and (named or story.key(word) not in listed):
            heads[word] = named
    by_name = {obj for word, named in heads.items() for obj in named if word in names[obj]}
    return [
        word
        for word, named in heads.items()
        if not named or named - by_name or any(word in names[obj] for obj in named)
    ]


@cache
def _words_after_verb(command: str) -> list[str]:
    objects = re.split(r" (?:about|for) ", command)[0].partition(" ")[2]
    return [word for word in _WORD.findall(objects.lower()) if word not in _NOT_THINGS]


class ObjectFinder:
    """Finds things in the object tree and in the text, and checks each with `examine`."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._story, self._grammar = sandbox.story, sandbox.game.grammar
        self._called: dict[str, list[int]] = {}
        for obj, words in self._story.synonyms.items():
            for word in dict.fromkeys(words):
                self._called.setdefault(word, []).append(obj)
        self._shared = Counter({word: len(objects) for word, objects in self._called.items()})
        self._names: dict[int, list[str]] = {}
        self._keys: dict[int, set[str]] = {}
        self._word_keys = cache(self._story.key)
        self._sceneries: dict[tuple[int, tuple[str, ...]], list[Thing]] = {}
        self._spelling: dict[str, str] = {}
        self._nouns: dict[bytes, list[str]] = {}

    def nouns(self, text: bytes) -> list[str]:
        if text not in self._nouns:
            self._nouns[text] = found = nouns_in(text.decode("latin-1"), self._story, self._grammar)
            self._spelling.update((self._story.key(word), word) for word in found)
        return self._nouns[text]

    def things(self, words: Iterable[str]) -> list[Thing]:
        """The objects within reach, and then whatever else the given words name."""
        sandbox, story = self._sandbox, self._story
        here, phrases, misses = sandbox.here, sandbox.stats.phrases, sandbox.stats.misses
        room, ram = room_of(here.place), here.snapshot.ram
        held, near = sandbox.held(), sandbox.near()
        sandbox.settle()
        player, picture = sandbox.reader.player(), sandbox.world.picture()
        size, things, taken = story.attribute_bytes, [], set()
        named: set[tuple[str, bool]] = set()
        for obj, parent in [(obj, story.parent(obj)) for obj in sorted(near) if obj != player]:
            at, around, is_held = story.entry(obj), story.entry(parent), obj in held
            inside = b"" if parent in (room, player) else ram[around : around + size]
            key = (obj, ram[at : at + size], inside, here.dark and not is_held)
            phrase = phrases.get(key)
            if phrase == "":  # it may have come within reach, so it is tried at growing intervals
                misses[key] = misses.get(key, 0) + 1
            if phrase is None or (not phrase and misses[key] in _SECOND_LOOKS):
                phrase = phrases[key] = self._find_phrase(obj)
            if phrase and (phrase, is_held) not in named:  # one of a kind stands for all
                named.add((phrase, is_held))
                things.append(Thing(phrase, obj, is_held, sandbox.world.state(obj, picture)))
                taken |= self._keys_of(obj)
        if not here.dark:
            keys = self._word_keys
            things += self._scenery_of(room, tuple(w for w in words if keys(w) not in taken))
        return things

    def look_again(self, room: int, words: Iterable[str]) -> None:
        """A reply may have brought into sight what a word did not name in this room before."""
        known = self._sandbox.stats.scenery.get(room, {})
        for word in words:
            if known.get(word) == 0:
                del known[word]
                self._sceneries.clear()

    def objects_called(self, word: str) -> list[int]:
        return self._called.get(self._word_keys(word), [])

    def nouns_of(self, command: str) -> list[str]:
        """The words after a command's first that are names of objects, less any topic."""
        return [word for word in _words_after_verb(command) if self.objects_called(word)]

    def objects_named_in(self, command: str) -> list[int]:
        return [obj for word in self.nouns_of(command) for obj in self.objects_called(word)]

    def is_a_name(self, word: str) -> bool:
        return self._word_keys(word) in self._called

    def is_creature(self, thing: Thing) -> bool:
        """Whoever does not answer "X, hello" as a lifeless thing would is a creature.

        It is asked again in each room, because a person may first be met out of earshot.
        """
        sandbox, stats = self._sandbox, self._sandbox.stats
        key = thing.phrase, 0 if thing.held else sandbox.here.spot
        if key not in stats.greetings:
            reply = sandbox.type(f"{thing.phrase}, hello")
            is_lifeless = _LIFELESS.search(reply[:120]) or sandbox.rejected(reply)
            if self._grammar.from_inform and not is_lifeless:  # "floor, hello" may be a walk
                is_lifeless = b"animate" in sandbox.type(f"ask {thing.phrase} about me")
            stats.greetings[key] = None if is_lifeless else sandbox.signature(reply)
            if thing.held and not is_lifeless:
                stats.witness(("carried things say", stats.greetings[key]), thing.obj)
        alike = stats.evidence.get(("carried things say", stats.greetings[key]), ())
        return stats.greetings[key] is not None and len(alike) < 2

    def _scenery_of(self, room: int, words: tuple[str, ...]) -> list[Thing]:
        """One word for each thing that the words name in a room."""
        if (room, words) not in self._sceneries:
            sandbox, by_look = self._sandbox, dict[int, str]()
            looks = sandbox.stats.scenery.setdefault(room, {})
            for word in words:
                if word not in looks:
                    reply = sandbox.type(f"examine {word}")
                    first_line = reply.strip().partition(b"\n")[0]
                    looks[word] = 0 if sandbox.rejected(reply) else zlib.crc32(first_line)
                by_look.setdefault(looks[word], word)
            self._sceneries[room, words] = [Thing(word) for look, word in by_look.items() if look]
        return self._sceneries[room, words]

    def _find_phrase(self, obj: int) -> str:
        for phrase in self._names_of(obj):
            reply = self._sandbox.type(f"examine {phrase}")
            if not self._sandbox.rejected(reply):
                return phrase
        return ""

    def _keys_of(self, obj: int) -> set[str]:
        if obj not in self._keys:
            named = map(self._story.key, self._story.name(obj).lower().split())
            self._keys[obj] = {*named, *self._story.synonyms.get(obj, ())}
        return self._keys[obj]

    def _names_of(self, obj: int) -> list[str]:
        """A few ways to name an object, the clearest first."""
        if obj not in self._names:
            story, shared = self._story, self._shared
            head = re.split(r" (?:with|in|on|from) ", story.name(obj).lower().replace("_", " "))[0]
            words = [w for w in _WORD.findall(head) if story.key(w) in self._grammar.words]
            words = [word for word in words if word not in _NOT_THINGS]
            synonyms = [w for w in story.synonyms.get(obj, ()) if re.fullmatch(r"[a-z0-9-]+", w)]
            synonyms = [word for word in synonyms if word not in _NOT_THINGS]
            synonyms.sort(key=lambda word: (shared[word], word not in self._spelling))
            spelt = [self._spelling.get(word, word) for word in synonyms]
            names = []
            if words and shared[story.key(words[-1])] > 1:
                names += [f"{words[-2]} {words[-1]}"] if len(words) > 1 else []
            names += [*words[-1:], *spelt[:1], *([" ".join(spelt[:2])] if spelt[1:] else [])]
            self._names[obj] = [name for name in dict.fromkeys(names) if not is_obscene(name)]
        return self._names[obj]
