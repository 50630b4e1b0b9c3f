"""The stand-ins. Each is a function from a prompt's text to a reply, and sees nothing else."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import cycle
from random import Random

from evaluation.benchmarks.stand_ins.walkthrough import PuzzleStep, Walkthrough
from lantern.common.game_commands import normalise
from lantern.study_protocol import MAX_EXPERIMENT_COMMANDS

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


def solver(walkthrough: Walkthrough, moves: int, by_experiment: bool) -> Player:
    """Sends the walkthrough, whatever it is told."""

    def replies() -> Iterator[str]:
        commands, size = walkthrough.commands[:moves], MAX_EXPERIMENT_COMMANDS
        for at in range(0, len(commands), size if by_experiment else 1):
            if by_experiment:
                yield reply("experiment", "Next.", commands=commands[at : at + size], resume=at > 0)
            else:
                yield reply("play_action", "Next.", action=commands[at])

    left = replies()
    return lambda _: next(left, reply("finish_study", "That is all."))


def fool(seed: int) -> Player:
    """Junk, suicide and silence."""
    rng = Random(seed)
    kinds = cycle(["experiment", "play_action", "silence", "play_action", "prose", "play_action"])

    def answer(prompt: str) -> str:
        kind = next(kinds)
        if kind == "experiment" and "[STUDY]" in prompt:
            return reply("experiment", "Why not.", commands=rng.sample(_JUNK, 3))
        if kind in ("silence", "prose"):
            return "" if kind == "silence" else "As a language model, I enjoy adventures."
        return reply("play_action", "Why not.", action=rng.choice(_JUNK))

    return answer


class HintingPlayer:
    """Offers the walkthrough's puzzle steps, each only when the prompt shows its room and nouns.

    A `fallible` one knows each at even odds, rewords it at even odds, and adds four wrong ideas.
    """

    def __init__(self, walkthrough: Walkthrough, seed: int, fallible: bool = False) -> None:
        self._rng, self._fallible = Random(seed), fallible
        self._length = walkthrough.word_length
        self._hints = [h for h in walkthrough.hints if not fallible or self._rng.random() < 0.5]
        self._tries: Counter[PuzzleStep] = Counter()
        self._tried_in: dict[PuzzleStep, int] = {}
        self._looked: set[tuple[str, int]] = set()
        self._offered: list[tuple[PuzzleStep, str]] = []
        self._successes = self._rooms = 0

    def __call__(self, prompt: str) -> str:
        if prompt.endswith("Summary:"):
            return "Nothing of note."
        return self._study(prompt) if "[STUDY]" in prompt else self._play(prompt)

    def _study(self, prompt: str) -> str:
        for hint, sent in self._offered:
            verdict = re.search(rf"^> {re.escape(sent)} (?:\(as .*?\) )?\[([a-z ]+)", prompt, re.M)
            if verdict and verdict[1].strip() not in ("nothing", "word not known", "died"):
                self._tries[hint], self._successes = _MOST_TRIES, self._successes + 1
            elif normalise(hint.command).startswith(("examine", "read")):
                self._tries[hint] = _MOST_TRIES
        self._offered, words = [], self._words(prompt)
        for hint in sorted(self._due(), key=lambda hint: self._tries[hint] > 1):
            if room := self._room_shown(hint, prompt):
                if self._is_shown(hint, words):
                    commands = self._offer(hint, words, prompt)
                    return reply(
                        "experiment", f"I know what to do in {room}.", commands=commands, room=room
                    )
                if (room, 0) not in self._looked:
                    self._looked.add((room, 0))
                    return reply("findings", "Let me see that room.", room=room)
        return reply("finish_study", "I have no more ideas.")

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

    def _offer(self, first: PuzzleStep, words: set[str], prompt: str) -> list[str]:
        """The steps of one stay in a room, as far as they are shown."""
        stay = [hint for hint in self._hints if hint.stay == first.stay]
        for hint in stay[stay.index(first) :][:_MOST_HINTS_AT_ONCE]:
            if not self._is_shown(hint, words):
                break
            self._offered.append((hint, self._wording(hint.command)))
        for hint in {hint for hint, _ in self._offered}:
            self._note_try(hint)
        commands = [sent for _, sent in self._offered]
        listed = re.search(rf"^- {re.escape(first.room)}[^:\n]*: ([^\[\n]*)", prompt, re.M)
        for _ in range(4 * self._fallible):
            thing = self._rng.choice(listed[1].split(",") if listed else ["me"]).strip().lower()
            wrong = f"{self._rng.choice(_WRONG_VERBS)} {thing}"
            commands.insert(self._rng.randint(0, len(commands)), wrong)
        return commands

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
        if not lines:
            return ""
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
    return prompt.partition(f"[{title}]\n")[2].partition("\n\n")[0]
