"""Working out, in the sandbox, which commands an experiment has to type."""

from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from lantern.common.game_commands import DIRECTION_WORDS, normalise
from lantern.common.replies import is_absent
from lantern.errors import LanternError
from lantern.search.batch import Batch
from lantern.search.findings import Reporter, words
from lantern.search.jobs import Plan
from lantern.search.simulation.positions import Node, is_question, room_of

GO_TO = "go to "
_MOST_KEYS, _MOST_NEW_ROOMS, _MOST_INSERTIONS = 8, 30, 12
_COMMANDS_TO_SET_UP = 6000
_LOOKING = ("examine", "x ", "look", "read", "search", "ask", "tell", "listen", "smell", "touch")


class Entry(NamedTuple):
    """One of the caller's commands, and what is typed for it."""

    command: str
    typed: list[str]
    advice: str = ""

    @property
    def is_walk(self) -> bool:
        return self.command.lower().startswith(GO_TO)


@dataclass
class Script:
    """The commands to type, which a copy of the real game then plays to get the story's words."""

    way_there: list[str] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    """The things that could not be fetched."""
    stop: str = ""
    """Why the last entry is the last, if the caller sent more."""
    goes_back_to: int | None = None
    """If the room cannot be reached from the start, the earlier move from which it can."""


class Scriptwriter:
    """Walks, fetches, rewords and presses keys on the caller's behalf."""

    def __init__(self, batch: Batch, reporter: Reporter, aliases: dict[str, int]) -> None:
        self._batch, self._reporter, self._aliases = batch, reporter, aliases
        self._sandbox, self._traveller, self._script = batch.sandbox, batch.traveller, Script()
        self._limit = batch.sandbox.work + _COMMANDS_TO_SET_UP * batch.sandbox.price

        batch.traveller.spare_things()

    def write(self, plan: Plan, base: list[str], room: int, things: dict[str, list[int]]) -> Script:
        script, node = self._script, self._traveller.replay(base)
        first = Entry(plan.commands[0], [])
        if first.is_walk and plan.start == "best" and not room:
            with suppress(LanternError):
                room = self._reporter.find_room(first.command[len(GO_TO) :], self._aliases)
        if (room or things) and not node.position.over:
            node = self._set_up(node, room or room_of(node.position.place), things)
            base = [it.command for it in node.path()]
        script.way_there = base
        for command in plan.commands:
            if node.position.over or not plan.stops_early:  # only the real game can work a menu
                script.entries.append(Entry(command, [command]))
            elif not script.stop:
                before = node
                node, advice = self._obey(node, command)
                for reached in node.path(before):
                    self._batch.journal.reach(reached)
                typed = [it.command for it in node.path(before)]
                script.entries.append(Entry(command, typed, advice))
        return script

    def _set_up(self, node: Node, room: int, things: dict[str, list[int]]) -> Node:
        traveller, script = self._traveller, self._script
        path = [self._sandbox.root, *node.path()]
        for back in (
            0,
            1,
            2,
            4,
            8,
            16,
            32,
            len(path),
        ):  # the line may end where there is no way out
            start = path[max(0, len(path) - 1 - back)]
            node, script.missing, script.goes_back_to = start, [], start.depth if back else None
            for name, objects in things.items():
                fetched = traveller.fetch(node, objects, self._limit) or self._on_the_way(
                    node, objects
                )
                script.missing += [] if fetched else [name]
                node = fetched or node
            if there := traveller.arrive(node, room, self._limit):
                return there
        script.missing = [*things]
        return traveller.first_visit(room)

    def _on_the_way(self, end: Node, objects: list[int]) -> Node | None:
        """It is too late to go back for a thing, so pick it up earlier in the same line."""
        traveller, router, thing = self._traveller, self._batch.router(), ("thing", objects[0])
        for _ in range(_MOST_INSERTIONS if thing in self._batch.known.discoveries else 0):
            line = router.with_recipe(end.line(), traveller.recipe(thing, self._limit))
            node = [traveller.start, *traveller.follow(traveller.start, line)][-1]
            is_as_good = (
                node.position.place == end.position.place
                and node.position.score >= end.position.score
            )
            if is_as_good and traveller.has_made(node, thing):
                return node
        return None

    def _obey(self, node: Node, command: str) -> tuple[Node, str]:
        sandbox, rewording = self._sandbox, self._batch.rewording
        if len(command) > 1 or command.lower() in DIRECTION_WORDS:
            node = self._past_pauses(node)
        if command.lower().startswith(GO_TO) and not is_question(node.position.place):
            return self._go_to(node, command)
        after, text = sandbox.play(node, command), sandbox.text
        if is_question(node.position.place):
            is_an_answer = " " not in command and normalise(command) not in DIRECTION_WORDS
            if after.position.place == node.position.place and not is_an_answer:
                self._script.stop = f'It stopped at "{command}", because the story wants an answer.'
            return after, ""
        if not sandbox.rejected(text):
            return after, ""
        if rewording.may_help(command, text):
            sandbox.go(node.position)
            if (better := rewording.as_understood(command)) != command:
                after, text = sandbox.play(node, better), sandbox.text
        needs_a_thing = self._batch.finder.nouns_of(command) and not command.startswith(_LOOKING)
        advice = rewording.advice(after.command)
        if needs_a_thing and not advice and sandbox.rejected(text) and is_absent(words(text)):
            self._script.stop = f'It stopped at "{command}", which names something that is missing.'
            if self._batch.known.carried.keys() & self._batch.finder.objects_named_in(command):
                self._script.stop += " To have a thing fetched first, name it in `carrying`."
        return after, advice

    def _find_the_way_back(self, node: Node) -> None:
        """From rooms that the experiment has only just found, no way may be known yet."""
        ways, nodes = self._batch.known.ways, [node]
        for here in islice(nodes, _MOST_NEW_ROOMS):
            if here is node or here.position.place not in ways:
                beyond = (
                    self._traveller.play(here, way)[0] for way in self._batch.catalog.directions
                )
                nodes += [
                    it
                    for it in beyond
                    if it.position.place not in {*ways, here.position.place}
                    and not it.position.over
                ]
        self._traveller.refresh()

    def _past_pauses(self, node: Node) -> Node:
        """Press RETURN at each pause, but not at a question that wants a particular key."""
        sandbox = self._sandbox
        for _ in range(_MOST_KEYS):
            sandbox.go(node.position)
            sandbox.settle()
            if node.position.over or not sandbox.game.emulator.awaiting_key:
                break
            after = sandbox.play(node, "")
            is_asked_again = after.position.place == node.position.place
            if is_asked_again and sandbox.play(after, "").reply == after.reply:
                break
            node = after
        return node

    def _go_to(self, node: Node, command: str) -> tuple[Node, str]:
        """Where a walk ends, and what was typed on the way besides directions."""
        traveller, reporter, script = self._traveller, self._reporter, self._script
        try:
            room = reporter.find_room(command[len(GO_TO) :], self._aliases)
        except LanternError as error:
            after = self._sandbox.play(node, command)  # the story may have a "go to" of its own
            script.stop = str(error) if room_of(after.position.place) == node.position.place else ""
            return node if script.stop else after, ""
        self._find_the_way_back(node)
        there, blocked = traveller.walk(node, room), traveller.blocked
        if blocked and not there:
            there = traveller.walk(traveller.play(blocked[0], "open door")[0], room)
        if there := there or traveller.arrive(node, room, self._limit):
            others = [it.command for it in there.path(node) if " " in it.command]
            return there, f"On the way it typed: {'; '.join(others)}." if others else ""
        if blocked:
            self._sandbox.play(*blocked)
            where = reporter.room(blocked[0].position.place)
            reason = f'In {where}, "{blocked[1]}" gave: {words(self._sandbox.text)}'
        else:
            reason = "No way there is known from here. Give the directions."
        script.stop = f'It stopped at "{command}". {reason}'
        return node, ""
