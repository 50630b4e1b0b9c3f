"""One batch of the search: a fixed amount of work, done in a fork of the real game."""

from collections.abc import Sequence
from functools import partial
from random import Random

from lantern.engine.forks import Note
from lantern.engine.game import Game
from lantern.search.actions.code_analysis import read_clauses
from lantern.search.actions.code_hints import Clues
from lantern.search.actions.objects import ObjectFinder
from lantern.search.actions.templates import TemplateCatalog
from lantern.search.effects import Tester
from lantern.search.jobs import Request
from lantern.search.journal import Journal
from lantern.search.knowledge import Idea, Knowledge
from lantern.search.planner import Planner, Progress, Situation, Source, Style
from lantern.search.routing import Router
from lantern.search.simulation.noise import calibrate
from lantern.search.simulation.positions import Line, is_question
from lantern.search.simulation.sandbox import Sandbox
from lantern.search.sources.basics import Directions, Questions, Waiting
from lantern.search.sources.clues import CodeClues
from lantern.search.sources.gathering import Gatherer
from lantern.search.sources.grammar import Grammar
from lantern.search.sources.ideas import Ideas
from lantern.search.sources.repertoire import Repertoire
from lantern.search.sources.rewording import Rewording
from lantern.search.travel import Traveller, essential

_SHORTENING_SHARE = 0.3
"""The most that a batch spends, beyond its own work, on shortening a new best line."""
STYLES = (
    Style(),
    Style(deeds=0.8),
    Style(deeds=0.9, minor_facts=0.6),
    Style(deeds=0.7, minor_facts=0.1),
)
_GATHERING, _LEAST_GATHERING = 0.12, 30_000
"""The share of the work that goes on short cuts."""
_STARTING_DISCOVERIES = 4
"""How many discoveries a fresh start may begin from."""
_OPENING_BATCHES = 2
"""The first batches of a game always begin at the opening."""
_MOST_ERRANDS = 3
"""How many rooms one idea is taken to."""
_OVERTIMES = (0.6, 0.25)
"""Routing alternates between these values for a point just past the last move."""


class Workshop:
    """The sandbox, and what is worked out about a story beforehand. The worker builds it once."""

    def __init__(self, game: Game) -> None:
        self.game, self.sandbox = game, Sandbox(game)
        self.finder = ObjectFinder(self.sandbox)
        self.catalog = TemplateCatalog(game.emulator.story, game.grammar)
        self.clues: Clues | None = None

    def read_code(self) -> None:
        story, grammar = self.game.emulator.story, self.game.grammar
        self.clues = self.clues or Clues(story, self.catalog, read_clauses(story, grammar))


def new_planner(sandbox: Sandbox, request: Request, seed: str, style: Style) -> Planner:
    return Planner(sandbox, seed, 20 + request.moves * 3 // 2, style)


class Batch:
    """Everything that a fork needs to explore, to route, or to run an experiment."""

    def __init__(
        self, workshop: Workshop, known: Knowledge, request: Request, number: int, note: Note
    ) -> None:
        self.note, self.catalog = note, workshop.catalog
        self._workshop, self.known, self.request, self.number = workshop, known, request, number
        self.sandbox, self.finder = workshop.sandbox, workshop.finder
        self.rng = Random(f"{request.seed}/{number}")
        self.sandbox.begin(note, known, number << 32)
        if not known.samples and not is_question(self.sandbox.here.place):
            calibrate(self.sandbox)
        self.journal = Journal(self.sandbox, known, self.finder, workshop.catalog, request.moves)
        self.traveller = Traveller(self.sandbox, known, self.journal, self.sandbox.root)
        self.rewording = Rewording(self.sandbox, self.finder, workshop.catalog)

    def join(self, planner: Planner | None = None, overlap: int = 1) -> None:
        """Work on the given fresh start, or else on one of this batch's own."""
        seed = f"{self.request.seed}/{self.number}/{self.sandbox.commands}"
        self.planner = planner or new_planner(
            self.sandbox, self.request, seed, self.rng.choice(STYLES)
        )
        self.planner.begin(self.known, self.rng, overlap)
        self.tester = Tester(
            self.sandbox, self.known, self.finder, self.planner, self.journal, self.rng
        )

    def search(
        self,
        work: float,
        uses_grammar: bool,
        start: Line = (),
        planner: Planner | None = None,
        overlap: int = 1,
    ) -> Progress:
        """Explore, and then shorten any new best line. With `start`, explore from its end."""
        limit, score = self.sandbox.work + work, self.known.best_score()
        self.join(planner, overlap)
        if start:
            self.tester.learn(start)
        elif self.planner.is_empty:
            self._choose_starts()
        self._explore(limit, uses_grammar)
        progress = self.planner.progress()
        while self._goes_on(limit):
            # The queues are empty, so allow less likely commands.
            self.known.dials["ceiling"] = self.known.dials.get("ceiling", 2) + 1
            self.join()
            self._choose_starts()
            self._explore(limit, uses_grammar)
        if self.journal.highest.position.score > max(score, self.sandbox.root.position.score):
            self.route(work * _SHORTENING_SHARE, self.journal.highest.line())
        return progress

    def run_errands(self, ideas: Sequence[Idea], start: Line, work: float) -> None:
        """Try each idea where the things that it names are, with those that can be carried.

        An errand sets out from the end of `start`. That line may have used up something that the
        idea names, so an errand that the parser turns down is run again from the real position.
        """
        self.join()
        limit, source = self.sandbox.work + work, Ideas(self.tester, ideas, self.rewording)
        base = self.tester.replay(start, queues_all=False)
        for idea in ideas:
            is_followed = self._run_errand(source, idea, base, limit, work)
            if start and not is_followed and self.finder.nouns_of(idea[0]):
                self._run_errand(source, idea, self.planner.root, limit, work)
        self._explore(max(limit, self.sandbox.work + work / 2), uses_grammar=False)
        if self.journal.highest.position.score > self.known.best_score():
            self.route(work, self.journal.highest.line())

    def _run_errand(
        self, source: Ideas, idea: Idea, base: Situation, limit: float, work: float
    ) -> bool:
        """Take one idea to its rooms, and say whether the parser followed it in any of them."""
        traveller, tester, known = self.traveller, self.tester, self.known
        node, rooms = base.node, [known.ideas[idea]] if known.ideas[idea] else []
        for noun in [noun for command in idea for noun in self.finder.nouns_of(command)]:
            objects = self.finder.objects_called(noun)
            if portable := [obj for obj in objects if obj in known.carried]:
                node = traveller.fetch(node, portable, limit) or node
            elif not rooms:
                rooms = known.rooms_with(noun, objects)[:_MOST_ERRANDS]
        is_for_anywhere, is_followed = not (rooms or self.finder.nouns_of(idea[0])), False
        for room in [*known.rooms] if is_for_anywhere else rooms or [0]:
            there = traveller.walk(node, room) if is_for_anywhere or not room else None
            there = there or (None if is_for_anywhere else traveller.arrive(node, room, limit))
            at = self.planner.add(base, there or traveller.first_visit(room), b"", is_queued=False)
            if self.sandbox.is_within(limit + work) or not is_for_anywhere:
                self.sandbox.go(at.node.position)
                tester.try_at(at)
                if source.try_one(at, idea) or not self.sandbox.rejected(tester.text):
                    is_followed = True
        return is_followed

    def shorten(self, commands: list[str], work: float) -> None:
        """Cut a caller's line down to what it needs, and then merge it with the best route."""
        line = self.traveller.replay(commands).line()
        if any(step.rewards for step in line):
            self.route(work, line)
            self.route(work / 2)

    def route(self, work: float, line: Line = ()) -> None:
        """Improve a line, or else the best that is known."""
        self.journal.file()
        self.traveller.refresh()
        known, overtime = self.known, self.rng.choice(_OVERTIMES)
        tours = [key for key in known.tours if key[0] == overtime] or [*known.tours]
        lines = [known.best_route(), *([known.tours[max(tours)]] if tours else [])]
        self.router(overtime).improve([line] if line else lines, work)

    def _explore(self, limit: float, uses_grammar: bool) -> None:
        sandbox, sources = self.sandbox, self._sources(uses_grammar)
        while self._goes_on(limit) and not self.planner.is_empty:
            start = sandbox.work
            self._take_short_cuts(sources)
            pause = min(limit, start + (sandbox.work - start + _LEAST_GATHERING) / _GATHERING)
            self.planner.run(sources, self.traveller.replay, partial(self._goes_on, pause))

    def router(self, overtime: float = 0) -> Router:
        moves = self.request.moves
        return Router(self.sandbox, self.known, self.traveller, self.rng, moves, overtime)

    def carry_over(self, lines: list[Line], work: float) -> None:
        """Play what can still be played of lines that began at another position."""
        limit = self.sandbox.work + work
        for line in lines:
            if self.sandbox.is_within(limit):
                for _ in self.traveller.follow(self.sandbox.root, essential(line)):
                    pass
        self.route(work / 2)

    def _choose_starts(self) -> None:
        """Choose where a fresh start begins: at the opening, on the best route, or at discoveries
        that few batches have made.
        """
        known, rng, tester = self.known, self.rng, self.tester
        kind = self.planner.draw("where to begin") if self.number > _OPENING_BATCHES else 0
        if kind < 0.5 or not known.discoveries:
            self.planner.queue(self.planner.root)
        if kind > 0.2 and known.discoveries:
            best = max(known.best_route(), self.journal.highest.line(), key=_points)
            self.planner.queue(tester.replay(best, queues_all=kind < 0.7))
            weights = [1 / known.visits.get(it, 1) ** 2 for it in known.discoveries]
            for discovery in rng.choices([*known.discoveries], weights, k=_STARTING_DISCOVERIES):
                tester.replay(known.discoveries[discovery], queues_all=False)

    def _take_short_cuts(self, sources: list[Source]) -> None:
        """Queue a line with nearly everything done, and expand a few positions that lie beyond."""
        self.journal.file()
        self.traveller.refresh()
        route, rng = self.known.best_route(), self.rng
        gatherer = Gatherer(self.sandbox, self.known, self.finder, self.traveller, rng)
        moves = rng.choice((0, rng.randint(0, len(route)), len(route)))
        start = self.traveller.replay([step.command for step in route[:moves]])
        if start.position.over:
            return
        end = gatherer.gather(start, self.request.moves + 20)
        gathered = self.tester.replay(end.line(), queues_all=True)
        for node in (
            gatherer.deliver(end),
            gatherer.run_an_errand(rng.choice((start, self.sandbox.root))),
        ):
            if node and not node.position.over:
                origin = gathered if end in node.path() else self.planner.root
                self.planner.expand(self.planner.add(origin, node, b"", is_queued=False), sources)

    def _sources(self, uses_grammar: bool) -> list[Source]:
        tester, catalog = self.tester, self.catalog
        sources: list[Source] = [tester, Questions(tester), Directions(tester, catalog.directions)]
        ideas = [*self.known.ideas, *(() if uses_grammar else self._proven())]
        if ideas:
            sources.append(Ideas(tester, ideas, self.rewording))
        if uses_grammar:
            repertoire = Repertoire(tester)
            sources.append(repertoire)
            if self._workshop.clues:
                sources.append(CodeClues(tester, repertoire, self._workshop.clues))
            sources.append(Grammar(tester, repertoire, catalog))
        return [*sources, Waiting(tester)]

    def _proven(self) -> list[Idea]:
        """The commands that lie on a shortened line to some discovery."""
        known = self.known
        lines = [known.best_route(), *known.recipes.values()]
        lines += (
            line[-1:]
            for (kind, _), line in known.discoveries.items()
            if kind in ("thing", "reward")
        )
        plain = {"", "wait", *self.catalog.directions}
        return [(step.command,) for line in lines for step in line if step.command not in plain]

    def _goes_on(self, limit: float) -> bool:
        is_won = self.journal.best.position.score >= (self.sandbox.reader.max_score or float("inf"))
        return self.sandbox.is_within(limit) and not is_won


def _points(line: Line) -> tuple[int, int]:
    return sum(step.gain for step in line), -len(line)
