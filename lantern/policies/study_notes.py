"""What the ReAct model is shown during the study."""

from lantern.agent.records import Step
from lantern.agent.tools import ToolRefused, Tools
from lantern.common.text import shorten
from lantern.policies.briefing import bullets
from lantern.study_protocol import Experiment, StudyFindings

MAX_HISTORY = 2200
_IDLE = ("nothing", "word not known")


class StudyNotes:
    """The search's findings, one room in full, and the experiments so far."""

    def __init__(self, tools: Tools) -> None:
        self._tools = tools
        self._history: list[tuple[bool, str]] = []
        self._shown: list[str] = []
        self._opened: list[str] = []
        self._asked_for_room = False

    def record(self, step: Step) -> None:
        room = step.arguments.get("room")
        self._asked_for_room = step.tool == "findings" and bool(room) and not step.refusal
        if self._asked_for_room:
            self._shown.append(step.observation.partition("\n")[0].removeprefix("Room: "))
        if step.experiment:
            self._history.append(_in_brief(step.experiment))
            self._opened = [
                *step.experiment.opened_rooms,
                step.experiment.end.location,
                *self._opened,
            ]

    async def fetch(self) -> tuple[str, str]:
        """The overview of the findings, and the next room in full."""
        try:
            overview = await self._tools.call("findings")
        except ToolRefused as error:
            return str(error), ""
        room = None if self._asked_for_room else self._next_room(overview.read(StudyFindings))
        return overview.text, await self._room(room) if room else ""

    def _next_room(self, found: StudyFindings) -> str | None:
        """Each room in turn: one just opened or tried, then by obstacles, then by things."""
        by_things = sorted(found.rooms, key=lambda room: -len(room.things))
        names = [room.name for room in by_things]
        troubled = [o.room for o in found.obstacles if o.kind != "unused thing" and o.room in names]
        order = [*(name for name in self._opened if name in names), *troubled, *names]
        return min(order, key=self._shown.count, default=None)

    async def _room(self, name: str) -> str:
        self._shown.append(name)
        try:
            return (await self._tools.call("findings", {"room": name})).text
        except ToolRefused:
            return ""

    def experiments(self) -> str:
        """The latest few, and before them as many as fit of those that did something."""
        numbered = list(enumerate(self._history))
        ranked = sorted(numbered, key=lambda n: (n[0] >= len(numbered) - 5, n[1][0], n[0]))
        kept, size = [], 0
        for number, (_, line) in reversed(ranked):
            size += len(line)
            kept += [number] if size <= MAX_HISTORY else []
        dropped = len(numbered) - len(kept)
        lines = [self._history[number][1] for number in sorted(kept)]
        return bullets([f"({dropped} more are left out)"] * bool(dropped) + lines)


def did_something(experiment: Experiment) -> bool:
    return any(trial.verdict not in _IDLE for trial in experiment.trials)


def _in_brief(experiment: Experiment) -> tuple[bool, str]:
    """Whether it did anything, and one line for it."""
    trials = experiment.trials
    steps = (t.move.action + f" [{t.verdict}]" * (t.verdict not in _IDLE) for t in trials)
    worked = did_something(experiment)
    said = [t.move.text for t in trials if not t.move.moved and t.verdict != "word not known"]
    line = shorten(f"{experiment.start.location}: {'; '.join(steps)}", 200)
    reply = shorten(max(said, key=len, default=""), 200 if worked else 120)
    return worked, line + " [nothing]" * (not worked) + f" -> {reply}" * bool(reply)
