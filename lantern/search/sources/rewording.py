"""Finding words that the story understands, for a command that its parser turns down."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import cache

from lantern.common.game_commands import is_fair
from lantern.common.replies import is_absent
from lantern.search.actions.objects import ObjectFinder, Thing
from lantern.search.actions.templates import TemplateCatalog
from lantern.search.simulation.sandbox import Sandbox

_SYNONYMS = """
    take get grab pick-up collect fetch retrieve obtain steal; examine inspect check study look-at
    observe view investigate; put place insert set stick; give hand offer pay feed deliver;
    attack kill hit fight strike slay stab punch; push press poke shove click; pull yank tug;
    move shift slide lift; turn-on switch-on activate light start; turn-off switch-off deactivate
    extinguish; wear put-on don; remove take-off doff; talk-to speak-to talk-with greet chat-with;
    ask question query; say speak answer utter shout recite; break smash destroy shatter;
    throw toss hurl; drop discard put-down leave; enter go-in go-into get-in board go-through;
    climb scale ascend climb-up; turn rotate twist spin; eat consume devour; drink sip swallow;
    search rummage-in look-in look-inside; tie attach fasten connect; cut slice chop;
    close shut; open unseal; read peruse; show display present; burn ignite; rub polish clean;
    unlock unbolt; dig excavate; wait pause rest
"""
_GROUPS = [[verb.replace("-", " ") for verb in row.split()] for row in _SYNONYMS.split(";")]
_PREPOSITIONS = {
    "using": "with", "into": "in", "inside": "in", "within": "in", "onto": "on", "upon": "on",
    "toward": "at", "towards": "at", "regarding": "about", "beneath": "under", "below": "under",
}  # fmt: skip
_USE = re.compile(r"(?:use|apply) (.+?) (?:on|with|in|to) (.+)")
_TALK = re.compile(r"^(?:talk|speak) (?:to|with) (?=.* about )")
_MOST_VARIANTS = 30


class Rewording:
    """Knows the story's dictionary and its grammar."""

    def __init__(self, sandbox: Sandbox, finder: ObjectFinder, catalog: TemplateCatalog) -> None:
        self._key, self._grammar = sandbox.story.key, sandbox.game.grammar
        self._sandbox, self._finder, self._catalog = sandbox, finder, catalog
        self.advice = cache(self._advice)

    def may_help(self, command: str, reply: bytes) -> bool:
        """Whether the parser's error is about the words, and not about a thing being elsewhere."""
        text = reply.decode("latin-1").strip(" >\n")
        return not text.endswith("?") and bool(self.advice(command) or not is_absent(text))

    def as_understood(self, command: str) -> str:
        """The closest wording that works here, or else that is understood, or else the command."""
        sandbox = self._sandbox
        things = self._finder.things(self._finder.nouns(sandbox.look()))
        found = dict.fromkeys(
            [*self._variants(command.lower(), things), command.split(" with ")[0]]
        )
        variants = [v for v in found if v and v != command and is_fair(v)][:_MOST_VARIANTS]
        understood = [v for v in variants if not sandbox.rejected(sandbox.type(v))]
        if working := next((v for v in understood if sandbox.attempt(v, whole=True)), None):
            return working
        if self.advice(command):  # a wording may be right although its thing is elsewhere
            whole = (v for v in variants if len(v.split()) >= len(command.split()))
            known = (v for v in whole if all(map(self._is_known, v.split())))
            understood += [v for v in known if is_absent(sandbox.type(v).decode("latin-1").strip())]
        return command if _USE.match(command.lower()) else next(iter(understood), command)

    def _advice(self, command: str) -> str:
        """For the first word that the dictionary lacks, the nearest that it has."""
        for number, word in enumerate(re.findall(r"\b[a-z][\w-]*", command.lower())):
            if not self._is_known(word):
                near = [w for w in self._nearest(word, is_verb=not number) if is_fair(w)]
                offer = f" Nearest: {', '.join(near)}." if near else ""
                return f'The story has no word "{word}".{offer}'
        return ""

    def _variants(self, command: str, things: Sequence[Thing]) -> Iterator[str]:
        words = [_PREPOSITIONS.get(word, word) for word in _TALK.sub("ask ", command).split()]
        words = [word for word in words if self._is_known(word) or not word.endswith("ly")]
        plain = " ".join(words)
        verb, rest = next(
            (
                (verb, words[length:])
                for length in (2, 1)
                if any((verb := " ".join(words[:length])) in group for group in _GROUPS)
            ),
            (" ".join(words[:1]), words[1:]),
        )
        names = [word for thing in things for word in thing.phrase.split()]
        respelt = (
            word
            if self._is_known(word)
            else _closest(word, names) or ("" if after in names else word)
            for word, after in zip(rest, [*rest[1:], ""], strict=False)
        )  # an unknown adjective is dropped
        ends = dict.fromkeys([" ".join(rest), " ".join(filter(None, respelt))])
        ends = {end: None for end in ends if bool(end) == bool(rest)}
        verbs = [verb, *(other for group in _GROUPS if verb in group for other in group)]
        if not self._is_known(verb.partition(" ")[0]):
            verbs += self._nearest(verb, is_verb=True, cutoff=0.8)[:1]
        for other in verbs:
            if all(map(self._is_known, other.split())):
                yield from (f"{other} {end}".strip() for end in ends)
        if use := _USE.fullmatch(plain):
            tool, target = use.groups()
            yield from (t.text.format(target, tool) for t in self._catalog.paired if t.cost < 4)

    def _is_known(self, word: str) -> bool:
        return not word.isalpha() or self._key(word) in self._grammar.words

    def _nearest(self, word: str, is_verb: bool, cutoff: float = 0.7) -> list[str]:
        verbs = {verb for line in self._grammar.lines if not line.meta for verb in line.verbs}
        known = verbs if is_verb and verbs else self._grammar.words
        return get_close_matches(self._key(word), sorted(known), 3, cutoff)


def _closest(word: str, names: list[str]) -> str:
    return "".join(get_close_matches(word, names, 1, 0.75))
