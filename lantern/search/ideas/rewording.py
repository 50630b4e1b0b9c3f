"""What to type for a command: another wording if the parser turns it down, a key at a pause."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import cache

from lantern.common.game_commands import is_fair
from lantern.common.replies import is_absent
from lantern.search.actions.objects import Thing
from lantern.search.context import SearchContext
from lantern.search.simulation.positions import is_question
from lantern.search.state.knowledge import Knowledge
from lantern.study_protocol import Verdict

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
_NO_WORD = "The story has no word"
_MOST_VARIANTS, _MOST_KEYS = 30, 6


class Rewording:
    """Knows the story's dictionary and its grammar."""

    def __init__(self, context: SearchContext, known: Knowledge) -> None:
        self._key, self._grammar = context.sandbox.story.key, context.sandbox.game.grammar
        self._sandbox, self._finder = context.sandbox, context.finder
        self._catalog, self._known = context.catalog, known
        self.advice = cache(self._advice)

    def with_keys(self, commands: Sequence[str]) -> Iterator[str]:
        """The commands, with a key press wherever a pause would swallow one."""
        sandbox = self._sandbox
        for command in commands:
            for _ in range(_MOST_KEYS * (len(command) > 1)):
                sandbox.settle()
                if sandbox.game.emulator.awaiting_key:
                    yield ""
            yield command

    def as_understood(self, command: str, reword: bool) -> tuple[str, str]:
        """What to type for a command, and any advice on its wording."""
        sandbox = self._sandbox
        reply = sandbox.type(command)
        asks_more = reply.rstrip(b" >\n").endswith(b"?")  # the next command may be the answer
        if is_question(sandbox.here.place) or asks_more or not sandbox.rejected(reply):
            return command, ""
        if rejection(reply, self.advice(command)) == "not at hand":
            return command, ""
        things = self._finder.survey(self._known.words.row(sandbox.here.place))
        variants = self.variants(command, things)
        without_tool, _, tool = command.partition(" with ")
        if tool and (self.advice(tool) or not is_absent(reply.decode("latin-1").strip())):
            variants.append(without_tool)  # a tool that is only elsewhere is left in
        understood = [v for v in variants if not sandbox.rejected(sandbox.type(v))]
        working = next((v for v in understood if sandbox.attempt(v, whole=True)), None)
        if self.advice(command):  # at least, one whose words the story knows
            whole = (v for v in variants if len(v.split()) >= len(command.split()))
            understood += [v for v in whole if all(map(self._is_known, v.split()))]
        is_guess = command.lower().startswith(("use ", "apply "))
        better = working or (None if is_guess else next(iter(understood), None))
        if better and reword:
            return better, ""
        return command, f'It understands "{better}".' if better else self.advice(command)

    def variants(self, command: str, things: Sequence[Thing]) -> list[str]:
        """Commands that would mean the same, the closest first."""
        found = dict.fromkeys(self._variants(command.lower(), things))
        return [v for v in found if v and v != command and is_fair(v)][:_MOST_VARIANTS]

    def _advice(self, command: str) -> str:
        """For the first word that the dictionary lacks, the nearest that it has."""
        for number, word in enumerate(re.findall(r"\b[a-z][\w-]*", command.lower())):
            if not self._is_known(word):
                near = [w for w in self._nearest(word, is_verb=not number) if is_fair(w)]
                offer = f" Nearest: {', '.join(near)}." if near else ""
                return f'{_NO_WORD} "{word}".{offer}'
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
            word if self._is_known(word) else _closest(word, names) or word * (after not in names)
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
        self._sandbox.work += len(known)
        return get_close_matches(self._key(word), sorted(known), 3, cutoff)


def rejection(reply: bytes, advice: str) -> Verdict:
    """Why the parser turned a command down."""
    if advice.startswith(_NO_WORD):
        return "word not known"
    return "not at hand" if is_absent(reply.decode("latin-1").strip()) else "not understood"


def _closest(word: str, names: list[str]) -> str:
    return "".join(get_close_matches(word, names, 1, 0.75))
