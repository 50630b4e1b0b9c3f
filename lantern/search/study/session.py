"""The study of one game: findings, experiments, ideas, and the search that goes on from them."""

import re
from dataclasses import replace
from functools import cache

from lantern.common.text import clip
from lantern.engine.game import Game
from lantern.engine.jobs import Report
from lantern.search.context import context_for
from lantern.search.rehearsal import rehearsal_for
from lantern.search.results import ExperimentRequest, ExperimentResult, Findings, Request
from lantern.search.scheduler import WORK_PER_EFFORT
from lantern.search.simulation.positions import is_question
from lantern.search.skills.ideas import best_record
from lantern.search.state.idea_records import Idea, IdeaRecord
from lantern.search.state.nodes import Node
from lantern.search.study.experiments import Experiments
from lantern.search.study.findings import Digest
from lantern.search.study.names import Names
from lantern.search.study.remarks import one_line
from lantern.search.study.replay import after, play_in_copy
from lantern.search.valid_actions import valid_actions
from lantern.study_protocol import WORKED, IdeaBatch, IdeaResult, SearchNews, StudyFindings

FIRST_SURVEY = 0.1
"""The share of the effort spent on a survey, if nothing has been rehearsed yet."""
ALLOWANCE = 1.0
"""The share of the effort for the searches that follow ideas and experiments, from one position."""
_BURST = 0.05
"""Of what is left of the allowance, for the search that follows some news."""
_MOST_SURVEY = _MOST_BURST = 0.1
"""In effort, since a chat client waits only a minute for an answer."""
_MOST_BURSTS, _SHARE_FOR_NEW_ROOMS = 3, 1.5
_LONGEST_OPENING, _MOST_EARLIER = 4000, 10
_NO_EFFECT = re.compile(r"(?i)nothing( \w+){0,2} happens?\.")

_Seen = tuple[dict[object, str], ...]


class Study:
    """Lives in the worker, beside the rehearsal whose knowledge it shares."""

    def __init__(self, game: Game) -> None:
        self._game, self._context, self._rehearsal = game, context_for(game), rehearsal_for(game)
        self._root: tuple[str, ...] | None = None
        self._experiments, self._spent = Experiments(game), 0.0
        self._digested: tuple[object, Digest] | None = None
        self._opening: str | None = None
        self._unsolved: dict[Idea, None] = {}
        """The ideas that have been reported, and had not worked then."""

    def findings(self, room: str | None, request: Request, report: Report) -> StudyFindings:
        self._prepare(request, report, survey=True)
        if not room and self._experiments.look_into_unexplored():
            self._digested = None
        rehearsal, digest = self._rehearsal, self._digest()
        if room:
            return digest.room(self._experiments.names().find_room(room), rehearsal.best_score())
        found = digest.overview(rehearsal.best_trail(), rehearsal.best_score())
        if self._opening is None and rehearsal.knowledge.lit:
            self._opening = self._rest_of_opening()
        return found.model_copy(update={"opening": self._opening or ""})

    def valid_actions(self) -> Findings | None:
        """Where the last experiment ended."""
        line = self._experiments.line if self._root == tuple(self._game.history) else None
        return after(self._game, line.commands if line else (), lambda: valid_actions(self._game))

    def experiment(
        self, asked: ExperimentRequest, request: Request, report: Report
    ) -> tuple[ExperimentResult, SearchNews]:
        is_placed = bool(asked.room or asked.carrying)
        request = self._prepare(request, report, survey=is_placed)
        before, rooms = self._seen(), frozenset(self._rehearsal.knowledge.lit)
        taught = len(self._rehearsal.knowledge.taught)
        result, tried = self._experiments.run(asked)
        has_taught = is_placed and len(self._rehearsal.knowledge.taught) > taught
        if tried.is_news or has_taught or tried.has_left_ideas:
            self._search_on(request, 1 if tried.is_news else 0.4, report, tried.end)
        return replace(result, rooms_known=rooms), self._news(before, tried.is_news)

    def try_each(self, room: str | None, request: Request, report: Report) -> IdeaBatch:
        """The ideas are the request's."""
        steps, request = (
            request.ideas,
            self._prepare(replace(request, ideas=()), report, survey=True),
        )
        known, before = self._rehearsal.knowledge, self._seen()
        place = self._experiments.names().find_room(room) if room else 0
        ideas, taught = list(dict.fromkeys((place, each) for each in steps)), len(known.taught)
        for idea in ideas:
            known.ideas.put(*idea, None)
        known.take_news()
        scheduler = self._rehearsal.catch_up(request)
        scheduler.run(0, report)
        self._spent += scheduler.spent
        if is_news := len(known.taught) > taught or self._seen() != before:
            self._search_on(request, 1, report)
        names = self._experiments.names()
        results = {idea: self._result(idea, names) for idea in (*self._unsolved, *ideas)}
        self._unsolved = {i: None for i, result in results.items() if result.verdict not in WORKED}
        ranked = sorted(ideas, key=lambda idea: self._record(idea).rank)
        since = [
            r for i, r in results.items() if i not in ideas and r.verdict in WORKED and r.is_news
        ]
        return IdeaBatch(
            results=tuple(results[idea] for idea in ranked),
            earlier=tuple(since[:_MOST_EARLIER]),
            **dict(self._news(before, is_news)),
        )

    def _prepare(self, request: Request, report: Report, survey: bool) -> Request:
        """Catch up with the real game. Returns the request, for as many moves as last planned."""
        rehearsal = self._rehearsal
        request = replace(request, moves=rehearsal.moves_planned() or request.moves)
        if self._root != (root := tuple(self._game.history)):
            self._root, self._experiments, self._spent = root, Experiments(self._game), 0.0
        if survey and not rehearsal.has_searched:
            effort = min(FIRST_SURVEY * request.effort, _MOST_SURVEY)
            rehearsal.run(replace(request, effort=effort), report)
        rehearsal.catch_up(request)
        return request

    def _search_on(
        self, request: Request, share: float, report: Report, focus: Node | None = None
    ) -> None:
        """Search from what is new, and go on while that finds rooms."""
        scheduler, rooms = self._rehearsal.catch_up(request), self._rehearsal.knowledge.lit
        for burst in range(_MOST_BURSTS):
            spent, before = (self._spent + self._experiments.work) / WORK_PER_EFFORT, len(rooms)
            left = max(0, ALLOWANCE * request.effort - spent)
            scheduler.run(min(share * _BURST * left, _MOST_BURST), report, None if burst else focus)
            self._spent += scheduler.spent
            if len(rooms) == before or not left:
                break
            share = _SHARE_FOR_NEW_ROOMS

    def _rest_of_opening(self) -> str:
        """What the story says past any opening pauses or questions, up to its first room."""
        trails = [
            trail for (gain, *_), trail in self._rehearsal.progress.trails.items() if not gain
        ]
        way = min(trails, key=len, default=())
        is_prologue = way and is_question(way[0].place)
        played = play_in_copy(self._game, (), [s.command for s in way]) if is_prologue else None
        return (
            clip("\n".join(turn.text for turn in played.turns[1:]), _LONGEST_OPENING)
            if played
            else ""
        )

    def _record(self, idea: Idea) -> IdeaRecord:
        """A change with only "Nothing happens." to show for it is likely the parser's own."""
        record = best_record(self._rehearsal.knowledge, idea)
        if record.verdict == "changed something" and _NO_EFFECT.fullmatch(one_line(record.text)):
            return record._replace(verdict="no change seen", is_news=False)
        return record

    def _result(self, idea: Idea, names: Names) -> IdeaResult:
        known = self._rehearsal.knowledge
        record = self._record(idea)
        return IdeaResult(
            idea="; ".join(idea[1]),
            typed="; ".join(known.wordings.get(command, command) for command in idea[1]),
            verdict=record.verdict,
            room="" if record.is_rejected else names.room(record.place),
            reply=one_line(record.text, 1200 if record.is_news else 300),
            points=record.gain,
            is_news=record.is_news,
            failed_step=record.failed_step,
        )

    def _digest(self) -> Digest:
        """It is made afresh only after some searching, since a prompt asks for several rooms."""
        rehearsal, version = self._rehearsal, (self._root, self._context.simulated)
        if self._digested is None or self._digested[0] != version:
            digest = Digest(rehearsal.knowledge, rehearsal.progress, self._experiments.names())
            self._digested = version, digest
        return self._digested[1]

    def _seen(self) -> _Seen:
        """The rooms, things and rewards known so far, each with its name."""
        known, names = self._rehearsal.knowledge, self._experiments.names()
        return (
            {place: names.room(place) for place in known.lit},
            {obj: f"{names.thing(obj)} ({names.room(-obj)})" for obj in known.sightings},
            {reward: name for reward, name in self._digest().rewards().items()},  # noqa: C416
        )

    def _news(self, before: _Seen, is_news: bool) -> SearchNews:
        rooms, things, points = (
            tuple(dict.fromkeys(name for key, name in now.items() if key not in then))
            for now, then in zip(self._seen(), before, strict=True)
        )
        return SearchNews(
            opened_rooms=rooms,
            opened_things=things,
            opened_points=points,
            is_news=is_news or bool(rooms or things or points),
            best_score=self._rehearsal.best_score(),
        )


@cache
def study_for(game: Game) -> Study:
    return Study(game)
