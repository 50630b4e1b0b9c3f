"""What the ReAct model is shown in the study: broad passes over rooms, and deep ones."""

import re
from collections import Counter
from typing import TypeVar

from lantern.agent.records import Step
from lantern.agent.tools import ToolRefused, Tools
from lantern.common import study_wording as wording
from lantern.common.text import clip, shorten
from lantern.policies.briefing import bullets
from lantern.study_protocol import WORKED, Experiment, IdeaBatch, Remark, StudyFindings

# In characters.
_BROAD_ROOMS, _DEEP_ROOMS, _OBSTACLES, _TEXTS = 4500, 1500, 1800, 2800
_LESSONS, _IN_VAIN, _SPEECH, _TRIFLE = 1600, 700, 600, 60
_MOST_ROOMS, _DEEP_IN_A_ROW, _NEW_THINGS = 6, 2, 1
Shown = TypeVar("Shown", str, Remark)
_WORD = re.compile(r"[a-z]{4,}")
_SPOKEN = re.compile(r"""["\u201c]|(?<!\w)'\w""")


class StudyNotes:
    """The sections of a study's prompt. They are empty until `fetch` is called."""

    def __init__(self, tools: Tools) -> None:
        self._tools = tools
        self.is_broad = True
        """Rooms are shown for many ideas. In a deep pass, obstacles are shown for a plan."""
        self.opening = self.findings = self.obstacles = self.texts = self.rooms = ""
        self.room_names: list[str] = []
        self._showing: list[str | Remark] = []
        self._shown = Counter[str | Remark]()
        self._things: dict[str, int] = {}
        self._rooms_before: dict[str, int] = {}
        """For each room, how many were known before the prompt that first had it."""
        self._things_shown: dict[str | Remark, int] = {}
        self._lessons: list[list[tuple[bool, str]]] = []
        """For each call, its lines, and whether each tells of something that worked."""
        self._in_vain: list[str] = []
        """The latest first."""
        self._surveyed: set[str] | None = None
        """The things that were known at the first prompt."""
        self._deep_in_a_row = 0
        self._pursued = self._just_read = ""

    def record(self, step: Step) -> None:
        """What was shown counts as seen once the model has answered it with something to try."""
        room, done = step.arguments.get("room"), step.experiment
        self._just_read = str(room or "") if step.tool == "findings" and not step.refusal else ""
        if done or step.ideas:
            self._shown.update(self._showing)
            self._things_shown |= {k: self._things.get(str(k), 0) for k in self._showing}
            self._deep_in_a_row = 0 if self.is_broad else self._deep_in_a_row + 1
            self._pursued = done.end.location if done and did_something(done) else ""
        if done:
            self._lessons.append([_in_brief(done)])
        elif step.ideas:
            self._take_ideas(step.ideas)

    async def fetch(self) -> None:
        try:
            found = (await self._tools.call("findings")).read(StudyFindings)
        except ToolRefused as error:
            self.findings = str(error)
            return
        self._things = {room.name: len(room.things) for room in found.rooms}
        self.room_names, self.opening = list(self._things), found.opening
        ranked = [r.name for r in sorted(found.rooms, key=lambda room: -room.unexplained)]
        dull = {room.name for room in found.rooms if not room.unexplained}
        ranked = [name for name in ranked if name not in dull] or ranked
        bare = {room.name for room in found.rooms if room.unexplained <= 1 and self._shown}
        fresh = [name for name in ranked if self._is_fresh(name) and name not in bare]
        self._rooms_before = (
            dict.fromkeys(self._things, len(self._rooms_before)) | self._rooms_before
        )
        new = [name for name in ranked if self._rooms_before[name] and not self._shown[name]]
        fresh = [*sorted(new, key=lambda name: -self._rooms_before[name]), *fresh]
        self.is_broad = bool(fresh) or self._deep_in_a_row >= _DEEP_IN_A_ROW
        self._showing, self.findings = [], wording.achieved(found)
        if self.is_broad:
            self.obstacles = ""
            await self._show_rooms(self._with_unseen(fresh, ranked), _BROAD_ROOMS)
        else:
            self.findings += f"\n{wording.rooms(found)}"
            pursued = [self._pursued] * (self._pursued in self._things)
            order = self._in_turn(ranked)
            await self._show_rooms([*pursued, *order], _DEEP_ROOMS)
            self.obstacles = self._show_remarks(list(found.obstacles), _OBSTACLES)
        self.texts = self._show_texts(found)

    def tried(self, but_the_latest: bool) -> str:
        """A line for what each try taught: the latest, and then those that worked."""
        calls = self._lessons[: len(self._lessons) - but_the_latest]
        lines = [
            (n >= len(calls) - 2, did, n, line) for n, c in enumerate(calls) for did, line in c
        ]
        kept = wording.within((line for *_, line in sorted(lines, reverse=True)), _LESSONS)
        shown = f"{self.rooms} {self.obstacles}".lower()
        in_vain = sorted(self._in_vain, key=lambda idea: idea.split()[-1] not in shown)
        others = ", ".join(wording.within(dict.fromkeys(in_vain), _IN_VAIN))
        kept = [line for *_, line in lines if line in kept]
        return bullets([*kept, *[f"Kept, and no use so far: {others}"] * bool(others)])

    def _in_turn(self, ranked: list[Shown]) -> list[Shown]:
        """The best first. Each showing moves one down, so that all get a turn."""
        turns = {each: (n + 4) * (1 + 2 * self._shown[each]) for n, each in enumerate(ranked)}
        return sorted(turns, key=turns.__getitem__)

    def _with_unseen(self, fresh: list[str], ranked: list[str]) -> list[str]:
        """Bare rooms get the space that the fresh ones leave."""
        return [*fresh, *filter(self._is_fresh, ranked)] if fresh else self._in_turn(ranked)

    def _is_fresh(self, room: str) -> bool:
        return self._things[room] >= self._things_shown.get(room, -_NEW_THINGS) + _NEW_THINGS

    async def _show_rooms(self, names: list[str], limit: int) -> None:
        """As many as it takes to reach the limit, each in full."""
        texts: list[str] = []
        for name in list(dict.fromkeys(names))[:_MOST_ROOMS]:
            if sum(map(len, texts)) < limit:
                self._showing.append(name)
                if name.lower() != self._just_read.lower():  # that is among the tools' results
                    texts.append((await self._tools.call("findings", {"room": name})).text)
        self.rooms = "\n\n".join(texts)

    def _show_texts(self, found: StudyFindings) -> str:
        """From other rooms: first those on new things, then those that bear on what is shown."""
        words = {
            text: set(_WORD.findall(f"{text.command} {text.reply}".lower())) for text in found.texts
        }
        counts = Counter(word for each in words.values() for word in each)
        things = (t for room in found.rooms if room.name in self._showing for t in room.things)
        subjects = set(_WORD.findall(" ".join(things).lower()))
        known = {*found.portable, *(thing for room in found.rooms for thing in room.things)}
        self._surveyed = known if self._surveyed is None else self._surveyed
        new = {thing.lower().split()[-1] for thing in known - self._surveyed}

        def bearing(text: Remark) -> int:
            if not self._shown[text] and new.intersection(text.command.split()[1:]):
                return 3
            return min(2, sum(counts[word] <= 4 for word in words[text] & subjects))

        texts = [text for text in found.texts if not (self._shown[text] and _is_trifle(text))]
        texts.sort(key=lambda text: -bearing(text))
        if self.is_broad:
            return self._show_remarks([text for text in texts if bearing(text)], _TEXTS // 3)
        return self._show_remarks(texts, _TEXTS)

    def _show_remarks(self, ranked: list[Remark], limit: int) -> str:
        """Those that the rooms do not show, as far as they fit."""
        order = self._in_turn([said for said in ranked if said.reply not in self.rooms])
        kept = wording.within(map(wording.remark, order), limit)
        self._showing += [said for said in order if wording.remark(said) in kept]
        more = len(order) - len(kept)
        return "\n".join(
            [*kept, *[f"({more} more: call findings with a room.)"] * bool(more and kept)]
        )

    def _take_ideas(self, batch: IdeaBatch) -> None:
        worked, replies, _ = wording.telling(batch)
        self._lessons.append(
            [
                (
                    result.verdict in WORKED,
                    _brief(wording.idea(result).removeprefix("> "), 200, result.reply),
                )
                for result in (*worked, *batch.earlier, *replies)
            ]
        )
        since = {result.idea for result in batch.earlier}
        self._in_vain = [idea for idea in self._in_vain if idea not in since]
        self._in_vain[:0] = [
            r.idea for r in batch.results if not (r.is_news or r.verdict in WORKED)
        ]


def did_something(experiment: Experiment) -> bool:
    return any(trial.verdict in WORKED for trial in experiment.trials)


def _is_trifle(text: Remark) -> bool:
    """Short, with no number and nothing quoted."""
    is_clue = _SPOKEN.search(text.reply) or re.search(r"\d|[A-Z]{3}", text.reply)
    return len(text.reply) < _TRIFLE and not is_clue and not text.command.startswith("read")


def _brief(line: str, limit: int, reply: str) -> str:
    """A speech gets more room, and keeps its end, where the instructions tend to be."""
    return clip(" ".join(line.split()), _SPEECH) if _SPOKEN.search(reply) else shorten(line, limit)


def _in_brief(experiment: Experiment) -> tuple[bool, str]:
    """Whether it did anything, and one line for it."""
    trials, worked = experiment.trials, did_something(experiment)
    steps = [t.command + f" [{t.verdict}]" * (t.verdict in (*WORKED, "died")) for t in trials]
    steps = list(dict.fromkeys(steps)) or list(experiment.unplayed)
    said = [t.move.text for t in trials if not t.move.moved and t.verdict != "word not known"]
    line = shorten(f"{experiment.start.location}: {'; '.join(steps)}", 200)
    longest = max(said, key=len, default="")
    reply = _brief(longest or experiment.problem, 200 if worked else 140, longest)
    return worked, line + " [nothing]" * (not worked) + f" -> {reply}" * bool(reply)
