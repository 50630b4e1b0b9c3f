"""Playing an experiment's commands in the sandbox, so that the search learns what they do."""

import re
from collections.abc import Sequence
from itertools import groupby, takewhile
from typing import NamedTuple

from lantern.common.game_commands import DIRECTION_WORDS, is_fair, normalise
from lantern.common.replies import is_refusal
from lantern.errors import LanternError
from lantern.search.actions.candidates import naming, plain
from lantern.search.context import SearchContext
from lantern.search.exploration.archive import Archive
from lantern.search.exploration.rollout import Rollout
from lantern.search.ideas.rewording import Rewording, rejection
from lantern.search.ideas.starts import Start, Starts
from lantern.search.ideas.tries import pick_up
from lantern.search.results import Attempt, ExperimentRequest
from lantern.search.simulation.positions import is_question, room_of
from lantern.search.skills.ideas import idle_verdict, is_by_the_way
from lantern.search.state.knowledge import Knowledge, Sighting
from lantern.search.state.nodes import Node
from lantern.search.state.plans import Plan, Stop
from lantern.search.state.progress import SearchProgress
from lantern.search.study.choice import GO_TO, StartChoice, Wanted, chosen
from lantern.search.study.names import Names
from lantern.search.study.remarks import one_line

_CLAIM_OF_NEWS = 8
_TAKING = re.compile(r"(take|get|grab) (?!(off|on|in|into|out|up|down|all)\b)")


class Tried(NamedTuple):
    """An experiment as the sandbox played it."""

    trail: Plan
    """The way to its start."""
    attempts: tuple[Attempt, ...] = ()
    rest: tuple[str, ...] = ()
    """The commands that were not reached: for a `problem`, or as the sandbox could not follow."""
    problem: str = ""
    end: Node | None = None
    is_news: bool = False
    missing: tuple[tuple[str, str], ...] = ()
    """Each thing that was asked for and is not carried, and why."""
    is_earlier: bool = False
    """A start with more points was passed over."""
    has_left_ideas: bool = False
    """Commands that were not reached have gone to the search."""
    notes: tuple[str, ...] = ()


class Trials:
    """Works in a fork."""

    def __init__(
        self, context: SearchContext, known: Knowledge, progress: SearchProgress, names: Names
    ) -> None:
        self._context, self._sandbox, self._names = context, context.sandbox, names
        self._known, self._progress = known, progress
        archive = Archive(context.sandbox, progress, progress.lineage)
        self._rollout = Rollout(context, known, progress, archive)
        self._rewording = Rewording(context, known)
        self.starts = Starts(context, known, progress)
        self._notes: list[str] = []

    def look_into(self, ways: dict[int, int], latest: Sequence[Node]) -> Tried:
        """Walk to each room, which is given with the one before it, and look around."""
        for room, origin in ways.items():
            walks = (self.starts.walk(base, room) for base in self.starts.bases(origin, latest))
            if there := next(filter(None, walks), None):
                self.play(there, ExperimentRequest(()), is_aimed=False)
        return Tried(())

    def play_placed(
        self, asked: ExperimentRequest, wanted: Wanted, latest: Sequence[Node], only: Start | None
    ) -> Tried:
        """Play from the furthest start, unless one is found where the commands do better."""
        choice = StartChoice(self._context, self._known, self.starts, self._names)
        options = choice.options(asked.commands, wanted, latest, only)
        self._sandbox.lift_limit()
        start, is_earlier = (
            chosen(options, wanted) if options else (self._fallback(wanted.room, only), False)
        )
        if wanted.room and room_of(start.position.place) != wanted.room:
            self._keep_idea(wanted.room, asked.commands)
            problem = self._why_not_reached(start, wanted.room)
            return Tried(start.trail, (), asked.commands, problem, self.starts.node(start))
        lacking = {
            name: objects
            for name, objects in zip(asked.carrying, wanted.things, strict=True)
            if not self.starts.has(start, objects)
        }
        missing = [(n, self._why_missing(start, n, o, wanted.room)) for n, o in lacking.items()]
        if lacking:
            self._keep_idea(wanted.room or 0, asked.commands)
        if options and options[0].start is not start:  # an effect may be unseen, and count later
            self.play(options[0].start, asked, is_aimed=True)
        absent = [obj for objects in lacking.values() for obj in objects]
        tried = self.play(start, asked, True, absent)
        return tried._replace(missing=tuple(missing), is_earlier=is_earlier)

    def play(
        self, start: Start, asked: ExperimentRequest, is_aimed: bool, absent: Sequence[int] = ()
    ) -> Tried:
        """Play the commands, and keep whatever they reach.

        If they are aimed at a room, they are reworded where need be and pauses are passed.
        They stop at the first that names an absent object in vain.
        """
        rollout, seen, attempts, problem = self._rollout, self._seen(), list[Attempt](), ""
        self._notes = []
        self._sandbox.lift_limit()
        rollout.start_from(self.starts.node(start))
        self._look_around()
        in_sight, rest = {thing.obj for thing in rollout.things}, list(asked.commands)
        while rest and not problem and len(rollout.trail) == len(start.trail) + len(attempts):
            made, problem = self._step(rest, is_aimed, asked.stops_at_failure)
            attempts += made
            if made and self._is_for_want_of(made[-1], absent):
                problem = f'It stopped at "{made[-1].command}", which needs what is missing.'
        self._keep_ideas(rollout.trail[len(start.trail) :], attempts)
        failed = asked.commands[-len(rest) - 1] if problem else ""
        has_left_ideas = bool(failed) and not GO_TO.match(failed) and self._leave(failed, rest)
        end = self.starts.node(Start(self._sandbox.here, tuple(rollout.trail)))
        if is_aimed:
            pick_up(rollout, leaving=in_sight)
        if (is_news := self._seen() != seen) or is_aimed:
            key = "experiment", len(self._progress.nodes), len(self._known.taught)
            rollout.keep(key, _CLAIM_OF_NEWS * is_news)
        tried = Tried(start.trail, tuple(attempts), tuple(rest), problem, end, is_news)
        return tried._replace(has_left_ideas=has_left_ideas, notes=tuple(self._notes))

    def _leave(self, failed: str, rest: Sequence[str]) -> bool:
        """Keep each command as an idea: for this room, or for any if it comes after a walk."""
        room = 0 if normalise(failed) in DIRECTION_WORDS else room_of(self._sandbox.here.place)
        is_any = False
        for command in rest:
            if normalise(command) in DIRECTION_WORDS or GO_TO.match(command):
                room = 0
            elif normalise(command) not in ("", "wait", "look", "inventory") and is_fair(command):
                self._keep_idea(room, [command.lower()])
                is_any = True
        self._notes += ["The other commands go to the search as ideas."] * is_any
        return is_any

    def _fallback(self, room: int | None, resumed: Start | None) -> Start:
        """For a room that the map does not lead to: by untried exits, or a position kept there."""
        start = resumed or self.starts.furthest()
        if room is None:
            return start
        return self.starts.find_way(start, room) or next(self.starts.kept_in(room), start)

    def _is_for_want_of(self, attempt: Attempt, absent: Sequence[int]) -> bool:
        words = {*map(self._sandbox.story.key, attempt.typed.lower().split()[1:])}
        is_named = any(words & self._context.finder.words_for(obj) for obj in absent)
        return is_named and attempt.verdict in ("not at hand", "nothing")

    def _why_missing(
        self, start: Start, name: str, objects: Sequence[int], room: int | None
    ) -> str:
        """In the story's words."""
        starts = self.starts
        if room and starts.has(laden := starts.fetch(start, objects), objects):
            why = self._quoted(starts.refusal_on_the_way(laden, room))
            return f"Could not bring {name} to {self._names.room(room)}.{why}"
        return f"Could not fetch {name}.{self._quoted(starts.refusal_to_take(start, objects[0]))}"

    def _why_not_reached(self, start: Start, room: int) -> str:
        why = self._quoted(self.starts.refusal_on_the_way(start, room))
        return f"Could not get to {self._names.room(room)}.{why}"

    def _quoted(self, refusal: tuple[Stop, bytes] | None) -> str:
        if refusal is None:
            return " No way that leads there from here is known."
        stop, reply = refusal
        return f' In {self._names.room(stop.place)}, "{stop.command}" gave: {one_line(reply)}'

    def _step(self, rest: list[str], is_aimed: bool, may_stop: bool) -> tuple[list[Attempt], str]:
        """Takes the next command. Its moves, and why the experiment must stop there, if it must."""
        command, unknown = rest.pop(0), ""
        if may_stop and (goal := GO_TO.fullmatch(command)):
            try:
                return self._go_to(command, self._names.find_room(goal[1]), rest)
            except LanternError as error:  # the story may have a "go to" of its own
                unknown = str(error)
        made, rollout = [], self._rollout
        for line in self._rewording.with_keys([command]) if is_aimed else [command]:
            length, held = len(rollout.trail), set(self._sandbox.held())
            named = self._context.finder.named_in(line, rollout.things)
            was_asked = is_question(self._sandbox.here.place)
            made.append(self._attempt(line, is_aimed))
            if len(rollout.trail) == length:
                return made, ""
        stop, reply = rollout.trail[-1], one_line(rollout.text.encode("latin-1"))
        if not may_stop or was_asked or stop.moves or stop.gain > 0:
            return made, ""
        is_taking = _TAKING.match(normalise(stop.command)) and not any(t.held for t in named)
        is_in_vain = is_taking and held.issuperset(self._sandbox.held())
        is_loop = reply.startswith(self._names.room(stop.place).partition(" (")[0])
        is_in_vain = is_in_vain or (normalise(command) in DIRECTION_WORDS and not is_loop)
        return made, unknown or f'It stopped at "{command}", which failed.' * bool(is_in_vain)

    def _go_to(self, command: str, room: int, rest: list[str]) -> tuple[list[Attempt], str]:
        rollout = self._rollout
        here = Start(self._sandbox.here, tuple(rollout.trail))
        there = self.starts.find_way(here, room)
        problem = "" if there else self._why_not_reached(here, room)
        if problem and any(self.starts.kept_in(room)):
            self._keep_idea(room, [*takewhile(lambda command: not GO_TO.match(command), rest)])
            problem += " Its commands are kept as an idea. Give it as the room to start there."
        self._sandbox.go(here.position)
        way = there.trail[len(here.trail) :] if there else ()
        made = [
            Attempt(command, stop.command, "changed something")
            for stop in way
            if rollout.play(plain(stop.command), force=True)
        ]
        self._look_around()
        if there and not way:
            self._notes.append(f'"{command}" took no move: it was there already.')
        elif there and room_of(self._sandbox.here.place) != room_of(room):
            problem = f'"{command}" stopped short, in {self._names.room(self._sandbox.here.place)}.'
        return made, problem

    def _attempt(self, command: str, is_aimed: bool) -> Attempt:
        """Play one command. The trail grows by it, unless the sandbox cannot follow it."""
        sandbox, rollout, known = self._sandbox, self._rollout, self._known
        typed, advice = self._rewording.as_understood(command, reword=is_aimed)
        things, was_asked = (
            len(known.carried) + len(known.sightings),
            is_question(sandbox.here.place),
        )
        candidate = naming(typed, self._context.finder.named_in(typed, rollout.things))
        if not rollout.play(candidate, force=True):
            return Attempt(command, typed)
        stop, text = rollout.trail[-1], rollout.text.encode("latin-1")
        is_look = one_line(text).startswith(self._names.room(stop.place).partition(" (")[0])
        if not (was_asked or stop.gain or stop.moves or is_look) and sandbox.rejected(text):
            return Attempt(command, typed, rejection(text, advice), advice)
        is_rare = known.is_rare(signature := sandbox.signature(text))
        has_changed = stop.is_effective and not is_by_the_way(known, stop, signature, text)
        has_changed = has_changed or (is_rare and self._is_answered_anew(typed, signature))
        if has_changed and normalise(typed) not in DIRECTION_WORDS and stop.gain >= 0:
            known.taught.put(stop.identity, None)
            known.useful.put(stop.identity, None)
        self._look_around()
        verdict = idle_verdict(known, signature, text)
        if has_changed:
            is_find = len(known.carried) + len(known.sightings) > things
            verdict = "new thing" if is_find and not stop.moves else "changed something"
        return Attempt(command, typed, verdict, advice)

    def _is_answered_anew(self, command: str, signature: int) -> bool:
        """Another reply to the same command, with no dice in it, is a sign of an unseen effect."""
        sandbox = self._sandbox
        if is_refusal(one_line(self._rollout.text.encode("latin-1"))):
            return False
        sandbox.attempt(command, whole=True)
        return sandbox.signature(sandbox.text) != signature and not sandbox.rolled_dice()

    def _look_around(self) -> None:
        """What is picked up in the dark has been seen too, as far as a caller is concerned."""
        self._rollout.look_around()
        for phrase, obj, *_ in self._rollout.held if self._sandbox.here.dark else ():
            self._known.sightings.put(obj, Sighting(self._sandbox.here.place, phrase, False))

    def _seen(self) -> tuple[int, int]:
        """A count of what the search knows can happen."""
        return len(self._known.seen), len(self._progress.trails)

    def _keep_ideas(self, trail: Sequence[Stop], attempts: Sequence[Attempt]) -> None:
        """Remember the commands of each room, for the search to try again in other positions."""
        pairs = zip(trail, attempts, strict=False)
        for place, group in groupby(pairs, key=lambda pair: room_of(pair[0].place)):
            self._keep_idea(place, [a.typed for _, a in group if a.verdict != "word not known"])

    def _keep_idea(self, room: int, commands: Sequence[str]) -> None:
        steps = tuple(command for command in commands if command and not GO_TO.match(command))
        if any(normalise(command) not in DIRECTION_WORDS for command in steps):
            self._known.ideas.put(room, steps, None)
