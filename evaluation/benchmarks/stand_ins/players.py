"""The stand-ins. Each is a function from a prompt's text to a reply, and sees nothing else."""

import json
import re
from collections import Counter
from collections.abc import Callable
from itertools import cycle, groupby, takewhile
from random import Random

from evaluation.benchmarks.stand_ins.walkthrough import PuzzleStep, Walkthrough
from lantern.common.game_commands import DIRECTION_WORDS, normalise
from lantern.study_protocol import MAX_EXPERIMENT_COMMANDS, MAX_IDEA_COMMANDS, MAX_IDEAS, WORKED

Player = Callable[[str], str]

_MOST_TRIES, _MOST_HINTS_AT_ONCE = 3, 12
_OTHER_WORDS = {
    "with": "using", "in": "into", "on": "onto", "put": "place", "give": "hand", "push": "press",
    "pull": "tug", "examine": "inspect", "x": "inspect", "kill": "slay", "attack": "fight",
    "break": "smash", "say": "utter", "throw": "toss", "wear": "put on", "move": "shift",
    "turn": "rotate", "read": "study", "drop": "discard", "ask": "question", "eat": "consume",
}  # fmt: skip
_WRONG_VERBS = ("push", "pull", "rub", "open", "break", "eat", "drop", "climb", "use", "smell")
_JUNK = ("xyzzy", "kill me", "jump", "eat moon", "drop all", "attack me", "down", "sing", "flurb")


def reply(tool: str, thought: str, **arguments: object) -> str:
    return f"THOUGHT: {thought}\nTOOL: {tool}\nARGS: {json.dumps(arguments)}"


_FINISH = reply("finish_study", "I have no more ideas.")


def solver(walkthrough: Walkthrough, moves: int, by_experiment: bool) -> Player:
    """Sends the walkthrough, and again whatever of it an experiment has left unplayed."""
    commands, sent = walkthrough.commands[:moves], 0

    def answer(prompt: str) -> str:
        nonlocal sent
        if unplayed := re.search(r"(?m)^Not played \((\d+)\)", prompt):
            sent -= int(unplayed[1]) * ("cannot be played" not in prompt)
        start, part = (
            sent,
            commands[sent : sent + (MAX_EXPERIMENT_COMMANDS if by_experiment else 1)],
        )
        sent += len(part)
        if part and by_experiment:
            return reply("experiment", "Next.", commands=part, resume=start > 0)
        return reply("play_action", "Next.", action=part[0]) if part else _FINISH

    return answer


def bag(walkthrough: Walkthrough, moves: int, seed: int) -> Player:
    """The walkthrough's commands, less the directions, in no order."""
    commands = [
        c for c in walkthrough.commands[:moves] if c and normalise(c) not in DIRECTION_WORDS
    ]
    commands = list(dict.fromkeys(commands))
    Random(seed).shuffle(commands)
    parts = (commands[at : at + MAX_IDEAS] for at in range(0, len(commands), MAX_IDEAS))
    left = (reply("try_each", "Some of these.", commands=part) for part in parts)
    return lambda _: next(left, _FINISH)


def fool(seed: int) -> Player:
    """Junk, suicide and silence."""
    rng = Random(seed)
    kinds = cycle(["experiment", "play_action", "silence", "play_action", "prose", "try_each"])

    def answer(prompt: str) -> str:
        kind = next(kinds)
        if kind in ("experiment", "try_each") and "[STUDY]" in prompt:
            return reply(kind, "Why not.", commands=rng.sample(_JUNK, 3))
        if kind in ("silence", "prose"):
            return "" if kind == "silence" else "As a language model, I enjoy adventures."
        return reply("play_action", "Why not.", action=rng.choice(_JUNK))

    return answer


class HintingPlayer:
    """Offers the walkthrough's puzzle steps, each only when the prompt shows its room and nouns.

    It gives each to `try_each` once, and in a deep pass experiments with those that have not
    worked. A `fallible` one knows each at even odds, rewords it at even odds, and adds four wrong
    ideas to it.
    """

    def __init__(self, walkthrough: Walkthrough, seed: int, fallible: bool = False) -> None:
        self._rng, self._fallible = Random(seed), fallible
        self._length = walkthrough.word_length
        self._hints = [h for h in walkthrough.hints if not fallible or self._rng.random() < 0.5]
        self._tries: Counter[PuzzleStep] = Counter()
        self._tried_in: dict[PuzzleStep, int] = {}
        self._looked: set[tuple[str, int]] = set()
        self._offered: list[tuple[PuzzleStep, str]] = []
        self._listed: set[PuzzleStep] = set()
        self._successes = self._rooms = 0

    def __call__(self, prompt: str) -> str:
        if prompt.endswith("Summary:"):
            return "Nothing of note."
        return self._study(prompt) if "[STUDY]" in prompt else self._play(prompt)

    def _study(self, prompt: str) -> str:
        self._take_results(prompt)
        words, is_broad = self._words(prompt), "TOOL: try_each" in prompt
        rooms = _section(prompt, "LOCATION SUMMARY") if is_broad else prompt
        unlisted = (hint for hint in self._hints if hint not in self._listed)
        shown = [h for h in unlisted if self._room_shown(h, rooms) and self._is_shown(h, words)]
        if shown or is_broad:
            return reply("try_each", "These may do.", commands=self._guesses(shown, prompt))
        for hint in sorted(self._due(), key=lambda hint: self._tries[hint]):
            if room := self._room_shown(hint, prompt):
                if self._is_shown(hint, words):
                    commands = self._plan(hint, words)
                    return reply("experiment", "I know what to do.", commands=commands, room=room)
                if (room, 0) not in self._looked:
                    self._looked.add((room, 0))
                    return reply("findings", "Let me see that room.", room=room)
        return _FINISH

    def _take_results(self, prompt: str) -> None:
        self._successes += bool(re.search("(?m)^New (rooms|things|points): ", prompt))
        for hint, sent in self._offered:
            verdict = re.search(rf"^> {re.escape(sent)} (?:\(as .*?\) )?\[([a-z ]+)", prompt, re.M)
            is_reading = normalise(hint.command).startswith(("examine", "read"))
            if is_reading or (verdict and verdict[1].strip() in WORKED):
                self._tries[hint] = _MOST_TRIES

    def _guesses(self, hints: list[PuzzleStep], prompt: str) -> list[str]:
        """Each step by itself, and the steps of one stay as one idea."""
        hints = hints[: MAX_IDEAS // (6 if self._fallible else 2)]
        self._listed.update(hints)
        self._offered = [(hint, self._wording(hint.command)) for hint in hints]
        ideas = [sent for _, sent in self._offered]
        for _, stay in groupby(self._offered, key=lambda pair: pair[0].stay):
            ideas.append("; ".join([sent for _, sent in stay][:MAX_IDEA_COMMANDS]))
        listed = re.findall(r"(?m)^Things.*?: (.*)", re.sub(r" \(after.*?\)", "", prompt))
        things = ", ".join(listed or ["me"]).lower().split(", ")
        for _ in range(4 * max(1, len(hints)) * self._fallible):
            ideas.append(f"{self._rng.choice(_WRONG_VERBS)} {self._rng.choice(things)}")
        self._rng.shuffle(ideas)
        return list(dict.fromkeys(ideas)) or ["look"]

    def _play(self, prompt: str) -> str:
        """With no copies to think in: play what fits here, go where more does, or explore."""
        here, words = re.search(r"^Room: (.*?)\. Score", prompt, re.M), self._words(prompt)
        rooms = len(re.findall("(?m)^- ", _section(prompt, "ROOMS")))
        if rooms > self._rooms + 4:  # so much is new that a failed step is worth another try
            self._successes, self._rooms = self._successes + 1, rooms
        shown = [hint for hint in self._due() if self._is_shown(hint, words)]
        for hint in shown:
            if here and hint.room == here[1]:
                self._note_try(hint)
                return reply("play_action", "I know what to do here.", action=hint.command)
        for hint in shown[:1]:
            room = self._room_shown(hint, _section(prompt, "ROOMS"))
            if room and not self._tries[hint] and (room, self._successes) not in self._looked:
                self._looked.add((room, self._successes))
                return reply("go_to", "I know what to do there.", room=room)
        return reply("explore", "I have no idea here.", moves=2)

    def _due(self) -> list[PuzzleStep]:
        """Those not done, unless nothing has come of anything since they were last tried."""
        return [
            hint
            for hint in self._hints
            if self._tries[hint] < _MOST_TRIES and self._tried_in.get(hint, -1) < self._successes
        ]

    def _plan(self, first: PuzzleStep, words: set[str]) -> list[str]:
        """The steps of one stay in a room, as far as they are shown."""
        stay = [hint for hint in self._hints if hint.stay == first.stay]
        steps = stay[stay.index(first) :][:_MOST_HINTS_AT_ONCE]
        shown = takewhile(lambda hint: self._is_shown(hint, words), steps)
        self._offered = [(hint, self._wording(hint.command)) for hint in shown]
        for hint in {hint for hint, _ in self._offered}:
            self._note_try(hint)
        return [sent for _, sent in self._offered]

    def _note_try(self, hint: PuzzleStep) -> None:
        self._tries[hint] += 1
        self._tried_in[hint] = self._successes

    def _wording(self, command: str) -> str:
        if self._fallible and self._rng.random() < 0.5:
            return " ".join(_OTHER_WORDS.get(word, word) for word in command.split())
        return command

    def _room_shown(self, hint: PuzzleStep, prompt: str) -> str:
        """Of the rooms with its title, one whose line names the most of its things."""
        title = rf"{re.escape(hint.room)}(?: \(\d+\))?"
        lines = re.findall(rf"(?m)^(?:- |Room: )({title})((?::| \[| \(untried).*|)$", prompt)
        others = re.search(r"(?m)^(?:Other rooms|Rooms): (.*)", prompt)
        if not lines:
            return hint.room * bool(others and hint.room in others[1].split(", "))
        turn = self._tries[hint] % len(lines)
        lines = lines[turn:] + lines[:turn]
        best = max(lines, key=lambda line: sum(bool(n & self._words(line[1])) for n in hint.nouns))
        return str(best[0])

    def _is_shown(self, hint: PuzzleStep, words: set[str]) -> bool:
        return all(names & words for names in hint.nouns)

    def _words(self, text: str) -> set[str]:
        text = text.replace(_section(text, "STUDY"), "") if "[STUDY]" in text else text
        return {word[: self._length] for word in re.findall("[a-z]{3,}", text.lower())}


def _section(prompt: str, title: str) -> str:
    return re.split(r"\n\n(?=\[[A-Z ]+\]\n)", prompt.partition(f"[{title}]\n")[2])[0]
