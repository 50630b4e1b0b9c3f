"""A story's grammar as templates to fill in: one for each distinct action, cheapest first."""

import re
from collections.abc import Iterator
from functools import partial
from importlib.resources import files
from itertools import product
from typing import NamedTuple

from lantern.common.game_commands import (
    DIRECTIONS,
    is_fair,
    is_meta,
    is_obscene,
    normalise,
)
from lantern.common.verbs import META_VERBS
from lantern.engine.grammar import Grammar, Line, Slot
from lantern.engine.zmachine import ZMachine

NEVER = 99.0
_OWN_VERB, _OWN_PHRASE = 2.5, 3.5
_MANY_OWN_VERBS, _JOKE_SURCHARGE = 40, 1.5
_QUOTED = re.compile(
    r"""["\u201c]([A-Za-z][A-Za-z ]{1,24})[.,!]?["\u201d]|\s'([A-Za-z ]{2,24})[.,!]?'"""
)
_CAPITALS = re.compile(r"\b[A-Z]{3,}(?: [A-Z]{2,}){0,3}\b")
_TYPABLE = re.compile(r"[*#]|-*[A-Za-z0-9][A-Za-z0-9-]*")
_SHIP_DIRECTIONS = ("fore", "aft", "port", "starboard")


class Template(NamedTuple):
    """A command with gaps: `{0}` is the thing acted on, `{1}` the tool or the topic."""

    cost: float
    text: str
    target: Slot = Slot.THING
    own: bool = False
    """Its verb is the story's own, not one that most games have."""
    action: int = -1
    topical: bool = False
    """`{1}` is a topic."""

    @property
    def verb(self) -> str:
        return self.text.partition(" ")[0]

    @property
    def is_special(self) -> bool:
        """A verb of the story's own that is likely to matter, such as a spell."""
        return self.own and self.cost < 3


class _Phrase(NamedTuple):
    """A sentence with `*` for each thing and `#` for a topic."""

    cost: float
    text: str
    slots: list[Slot]
    own: bool = False
    action: int = -1


class TemplateCatalog:
    """The templates of one story, sorted by what they take."""

    def __init__(self, story: ZMachine, grammar: Grammar) -> None:
        self._story = story
        self._common = {
            self._key(text): (cost, text) for cost, text in _common_phrases(grammar.from_inform)
        }
        self._spelling = {
            story.key(word): word for _, text in self._common.values() for word in text.split()
        }
        self._meta_verbs = {verb for line in grammar.lines if line.meta for verb in line.verbs}
        self.bare: list[Template] = []
        self.single: list[Template] = []
        self.paired: list[Template] = []
        self.spoken: list[Template] = []
        """A topic alone: `say {1}`."""
        self.asked: list[Template] = []
        """A thing and a topic: `ask {0} about {1}`."""
        phrases = self._from_grammar(grammar) if grammar.lines else self._from_words(grammar)
        seen: set[str] = set()
        for phrase in sorted(phrases, key=lambda phrase: phrase[:2]):
            if phrase.text not in seen and phrase.cost < NEVER:
                seen.add(phrase.text)
                self._file(phrase)
        nautical = [word for word in _SHIP_DIRECTIONS if story.key(word) in grammar.words]
        short = {normalise(word): word for word in ("ne", "nw", "se", "sw", "u", "d")}
        usual = [d if story.key(d) in grammar.words else short.get(d, d) for d in DIRECTIONS]
        self.directions = [*usual, *(nautical if len(nautical) >= 3 else ())]
        self.own_verbs: dict[str, list[Template]] = {}
        for template in (*self.bare, *self.single, *self.paired):
            if template.own:
                self.own_verbs.setdefault(story.key(template.verb), []).append(template)
        self._uses_by_object: dict[int, list[Template]] = {}
        self._uses: dict[str, list[Template]] = {}
        for label, tool in _listed():
            paired, single = (
                [t for t in templates if label == f"tool {t.verb}" and t.cost < 5]
                for templates in (self.paired, self.single)
            )
            fitting = paired or single[:1]
            self._uses.setdefault(story.key(tool), []).extend(fitting)

    def quoted_in(self, text: str) -> list[str]:
        """Short phrases in quotes or capitals, as a text names commands, less any meta ones."""
        found = [a or b for a, b in _QUOTED.findall(text)] + _CAPITALS.findall(text)
        phrases = dict.fromkeys(" ".join(phrase.lower().split()) for phrase in found)
        verbs = {phrase: self._story.key(phrase.partition(" ")[0]) for phrase in phrases}
        phrases = {p: None for p in phrases if self._common.get(self._key(p), (0,))[0] < NEVER}
        return [p for p in phrases if p and is_fair(p) and verbs[p] not in self._meta_verbs]

    def uses_of(self, obj: int) -> list[Template]:
        """The templates that an object, by its name, is the usual tool for.

        A story that has no "cut it with the axe" takes "cut it", and looks for the axe itself.
        """
        if obj not in self._uses_by_object:
            names = self._story.synonyms.get(obj, ())
            uses = (template for name in names for template in self._uses.get(name, ()))
            self._uses_by_object[obj] = list(dict.fromkeys(uses))
        return self._uses_by_object[obj]

    def _key(self, text: str) -> str:
        return " ".join(self._story.key(word) for word in text.replace("#", "*").split())

    def _from_words(self, grammar: Grammar) -> list[_Phrase]:
        """With no grammar to read: the common phrases whose words are all in the dictionary."""
        return [
            _Phrase(cost, text, [Slot.THING] * (text.count("*") + text.count("#")))
            for key, (cost, text) in self._common.items()
            if all(word == "*" or word in grammar.words for word in key.split())
        ]

    def _from_grammar(self, grammar: Grammar) -> list[_Phrase]:
        meta = set(map(self._story.key, META_VERBS))
        best: dict[tuple[int, int], _Phrase] = {}
        for line in grammar.lines:
            if line.meta:
                continue
            slots = [token for token in line.tokens if isinstance(token, Slot)]
            if not slots and (any(verb in meta for verb in line.verbs) or _is_switch(line)):
                continue
            for cost, text, own in self._wordings(line):
                if is_meta(text.replace("*", "it")):
                    continue
                key = (line.action, len(slots))
                if key not in best or _rank(cost, text) < _rank(*best[key][:2]):
                    best[key] = _Phrase(cost, text, slots, own, line.action)
        return self._put_off_jokes(list(best.values()))

    def _put_off_jokes(self, phrases: list[_Phrase]) -> list[_Phrase]:
        """Of many own verbs most are jokes, but not one that names a thing, as a spell's does."""
        if sum(phrase.own for phrase in phrases) <= _MANY_OWN_VERBS:
            return phrases
        story = self._story
        names = {story.key(w) for obj in story.objects for w in story.name(obj).lower().split()}
        return [
            phrase._replace(cost=phrase.cost + _JOKE_SURCHARGE)
            if phrase.own and story.key(phrase.text.partition(" ")[0]) not in names
            else phrase
            for phrase in phrases
        ]

    def _wordings(self, line: Line) -> Iterator[tuple[float, str, bool]]:
        choices = [
            token
            if isinstance(token, tuple)
            else "#"
            if token in (Slot.TOPIC, Slot.NUMBER)
            else "*"
            for token in line.tokens
        ]
        own = not any(verb in self._spelling for verb in line.verbs)
        is_decent = not any(map(is_obscene, line.verbs))  # or a synonym would do the same
        for words in product(line.verbs, *(choice[:6] for choice in choices)):
            if not all(map(_TYPABLE.fullmatch, words)):
                continue
            if known := self._common.get(" ".join(words).replace("#", "*")):
                yield *known, False
            elif is_decent and not is_obscene(" ".join(words)):
                text = " ".join(self._spelling.get(word, word) for word in words)
                yield _OWN_VERB if own else _OWN_PHRASE, text, own

    def _file(self, phrase: _Phrase) -> None:
        cost, text, slots, own, action = phrase
        gaps = [word for word in text.split() if word in "*#"]
        make = partial(Template, cost, own=own, action=action, topical="#" in gaps)
        if not gaps:
            if normalise(text) not in DIRECTIONS:
                self.bare.append(make(text))
        elif gaps == ["*"]:
            self.single.append(make(text.replace("*", "{0}"), slots[0]))
        elif gaps == ["#"]:
            self.spoken.append(make(text.replace("#", "{1}")))
        elif sorted(gaps) == ["#", "*"]:
            speech = text.startswith(("ask", "tell", "say", "answer"))
            target = Slot.CREATURE if speech else slots[gaps.index("*")]
            self.asked.append(make(text.replace("*", "{0}").replace("#", "{1}"), target))
        elif gaps == ["*", "*"]:
            tool_second = " with " in text or (slots[1] is Slot.HELD and slots[0] is not Slot.HELD)
            first, second = ("{0}", "{1}") if tool_second else ("{1}", "{0}")
            text = text.replace("*", first, 1).replace("*", second)
            to_someone = text.startswith(("give", "show"))
            target = Slot.CREATURE if to_someone else slots[0 if tool_second else 1]
            self.paired.append(make(text, target))


def _is_switch(line: Line) -> bool:
    """Whether a line with no gaps sets an option, as "quotes off" does."""
    return line.tokens in ((("on",),), (("off",),)) and "get" not in line.verbs


def _rank(cost: float, text: str) -> tuple[bool, float, bool, bool, int]:
    """Among wordings of one action: a common one, whole words, "with", and then the shortest."""
    unlisted = cost in (_OWN_VERB, _OWN_PHRASE)
    clipped = len(text.partition(" ")[0]) < 3 or not {"u", "d"}.isdisjoint(text.split())
    return unlisted, cost, clipped, " with " not in text, len(text)


def _listed() -> list[tuple[str, str]]:
    """Each phrase of verbs.txt, after the label of its row."""
    rows = files(__package__).joinpath("verbs.txt").read_text().splitlines()
    return [
        (label, phrase)
        for label, _, phrases in (row.partition(": ") for row in rows if row[:1].isalnum())
        for phrase in phrases.split(", ")
    ]


def _common_phrases(from_inform: bool) -> Iterator[tuple[float, str]]:
    """Earlier phrases of a row are a shade cheaper, so that they win among synonyms."""
    listed = _listed()
    in_library = {phrase for label, phrase in listed if label == "library"}
    for count, (label, phrase) in enumerate(listed, 1):
        if label == "never" or label.isdigit():
            cost = NEVER if label == "never" else int(label)
            added = from_inform and 3 <= cost <= 5 and phrase not in in_library
            yield (_OWN_VERB if added else cost) + count / 1000, phrase
