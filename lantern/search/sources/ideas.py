"""Commands from a list: the caller's ideas, or those that are known to lie on a good line."""

from collections.abc import Iterable

from lantern.common.replies import is_refusal
from lantern.engine.replies import announces_death
from lantern.search.actions.candidates import Candidate
from lantern.search.effects import Tester
from lantern.search.knowledge import Idea, IdeaTry
from lantern.search.planner import Situation
from lantern.search.simulation.positions import is_question, room_of
from lantern.search.sources.basics import Retries
from lantern.search.sources.rewording import Rewording
from lantern.study_protocol import Verdict

_MOST_REPLIES = 6
"""Of one idea, that are kept for the caller."""
_STRAYS = 12
"""Each idea is tried once in each room, this many at a time, even if it names nothing there."""


class Ideas:
    """Tries each idea where something that it names is at hand, and again as the world changes."""

    def __init__(self, tester: Tester, ideas: Iterable[Idea], rewording: Rewording) -> None:
        self._tester, self._retries, self._rewording = tester, Retries(tester), rewording
        self._known, self._ideas = tester.known, list(dict.fromkeys(ideas))
        finder = tester.finder
        self._nouns = {idea: finder.nouns_of(idea[0]) for idea in self._ideas}
        self._objects = {
            idea: {obj for command in idea for obj in finder.objects_named_in(command)}
            for idea in self._ideas
        }
        self._strays: dict[int, list[Idea]] = {}
        self._fitting: dict[tuple[int, ...], list[tuple[Idea, list[int]]]] = {}

    def try_at(self, situation: Situation) -> None:
        sandbox, position = self._tester.sandbox, situation.node.position
        story, ram = sandbox.story, position.snapshot.ram
        size, fitting = story.attribute_bytes + story.link_bytes, self._fit(situation)
        sandbox.work += len(fitting)
        things_found = len(self._known.carried)  # with each new one, old failures are forgotten
        for idea, entries in fitting:
            states = (ram[at : at + size] for at in entries)
            key = hash((idea, position.spot, things_found, *states))
            if not self._retries.is_due(key, situation):
                continue
            if result := self.try_one(situation, idea):
                self._retries.worked(key, result)
            elif sandbox.rejected(self._tester.text):
                self._retries.failed(key, 0.2 if entries else 0.03)
            else:
                self._retries.failed(key, 0.3 if self._tester.is_stock() else 2)

        if not (position.dark or is_question(position.place)):
            self._try_strays(situation)

    def _try_strays(self, at: Situation) -> None:
        """If the parser follows an idea in a room, the idea applies there from then on."""
        tester, counts = self._tester, self._known.counts
        if at.spot not in self._strays:
            ideas = [it for it in self._ideas if self._nouns[it] and it in self._known.ideas]
            self._strays[at.spot] = [it for it in ideas if hash((it, at.spot)) not in counts]
        for idea in self._strays[at.spot][-_STRAYS:]:
            self._strays[at.spot].pop()
            is_followed = self.try_one(at, idea) or not tester.sandbox.rejected(tester.text)
            counts[hash((idea, at.spot))] = bool(is_followed)
            if is_followed:
                self._fitting.clear()

    def try_one(self, at: Situation, idea: Idea) -> Situation | None:
        """Play the steps of an idea, and note for the caller what the story said."""
        tester, known, origin = self._tester, self._known, at
        result, typed, failed = None, [], ("", b"")
        for number, command in enumerate(idea, 1):
            result = self._attempt(at, command)
            typed.append(known.wordings.get(command, command))
            if result and result.node.position.over and number < len(idea):
                failed = failed if failed[0] else (typed[-1], tester.text)
            if number == len(idea) or (result and result.node.position.over):
                break
            is_turned_down = tester.is_stock() or is_refusal(tester.text.decode("latin-1").strip())
            if not result and is_turned_down and not failed[0] and command != "wait":
                failed = typed[-1], tester.text
            at = result or tester.play(at, typed[-1], is_queued=False)
            if at.node.position.over:
                break
        is_doomed = (
            result and result.node.position.over and tester.sandbox.is_doomed_at(at.node.position)
        )
        if idea in known.ideas and not is_doomed and (len(typed) == len(idea) or failed[0]):
            before, tries = origin.node.position, known.tries.setdefault(idea, {})
            verdict = self._verdict(origin, result)
            key = hash((tester.reply, verdict, bool(result)))
            if key not in tries and (len(tries) < _MOST_REPLIES or result):
                points = result.node.position.score - before.score if result else 0
                room, wording = room_of(before.place), "; ".join(typed)
                tries[key] = IdeaTry(
                    room,
                    result.spot if result else room,
                    wording,
                    tester.text,
                    bool(result),
                    verdict,
                    points,
                    *failed,
                )
        return result

    def _attempt(self, at: Situation, command: str) -> Situation | None:
        """If the parser does not follow a command, other words are tried for it, a few times."""
        tester, known = self._tester, self._known
        typed = known.wordings.get(command, command)
        result = tester.attempt(at, Candidate(typed, typed), is_trusted=True)
        if (
            result
            or not tester.sandbox.rejected(tester.text)
            or is_question(at.node.position.place)
        ):
            return result
        if typed == command and self._rewording.may_help(command, tester.text):
            is_due = not known.count("reword", command, at.node.position.spot)
            if is_due and known.count("reword", command) < 6:
                tester.sandbox.go(at.node.position)
                if (better := self._rewording.as_understood(command)) != command:
                    known.wordings[command] = better
                    return self._attempt(at, command)
        return None

    def _verdict(self, origin: Situation, result: Situation | None) -> Verdict:
        if result is None:
            return ""
        before, after = origin.node.position, result.node.position
        if after.score > before.score:
            return "points"
        if after.over:
            return "died" if announces_death(self._tester.text.decode("latin-1")) else ""
        firsts = self._tester.journal.firsts(result.node)
        return "new room" if "room" in firsts else "new thing" if "thing" in firsts else ""

    def _fit(self, at: Situation) -> list[tuple[Idea, list[int]]]:
        """The ideas that apply here, each with the addresses of the objects that it names here."""
        sandbox, position, known = self._tester.sandbox, at.node.position, self._known
        if is_question(position.place):
            sandbox.settle()
            longest = 1 if sandbox.game.emulator.awaiting_key else 200
            short = [idea for idea in self._ideas if len(idea[0]) <= longest]
            return [(idea, []) for idea in short if " " not in idea[0] or not self._nouns[idea]]
        near = sandbox.near()
        key = (position.place, *sorted(near))
        if key not in self._fitting:
            words, self._fitting[key] = known.words.get(position.place, {}), []
            for idea in self._ideas:
                named, nouns = sorted(self._objects[idea].intersection(near)), self._nouns[idea]
                is_meant = known.ideas.get(idea) == position.place or known.counts.get(
                    hash((idea, position.place))
                )
                if named or is_meant or not nouns or any(noun in words for noun in nouns):
                    self._fitting[key].append((idea, [*map(sandbox.story.entry, named)]))
        return self._fitting[key]
