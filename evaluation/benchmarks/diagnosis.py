"""Why the search misses what it misses: the first steps of a walkthrough that it never makes.

The walkthrough is read only after the rehearsal is over, and is then held against what it learned.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from evaluation.benchmarks.plain_game import add_games_dir, plain_game
from evaluation.cli.command import run_command
from evaluation.planning.suites import find_stories
from lantern.engine.game import Game
from lantern.engine.jobs import Report
from lantern.engine.process import Engine
from lantern.search.actions.candidates import Candidate, fill, fit, pair_cost, plain
from lantern.search.actions.objects import Thing
from lantern.search.actions.templates import TemplateCatalog
from lantern.search.context import SearchContext, context_for
from lantern.search.exploration.effects import EffectRecorder
from lantern.search.rehearsal import Rehearsal, rehearsal_for
from lantern.search.results import Request
from lantern.search.simulation.positions import Change, is_question
from lantern.search.state.knowledge import Kind
from lantern.settings import load_settings

_ANY_COST = 12


@dataclass(frozen=True)
class Miss:
    """A walkthrough step whose effect the search never saw."""

    move: int
    command: str
    cause: str


def diagnose(
    walkthrough: Sequence[str], request: Request, game: Game, report: Report
) -> tuple[int, list[Miss]]:
    """The search's score, and its first few misses."""
    rehearsal = rehearsal_for(game)
    route = rehearsal.run(request, report).route
    score = route[-1].score if route else game.turn.score or 0
    return score, misses(game, walkthrough[: request.moves], score)


def misses(game: Game, walkthrough: Sequence[str], score: int, most: int = 4) -> list[Miss]:
    context = context_for(game)

    def first_few() -> list[Miss]:
        found = _follow(context, rehearsal_for(game), walkthrough, score)
        return [miss for miss, _ in zip(found, range(most), strict=False)]

    return context.run(first_few) or []


def _follow(
    context: SearchContext, rehearsal: Rehearsal, commands: Sequence[str], score: int
) -> Iterator[Miss]:
    sandbox, known = context.sandbox, rehearsal.knowledge
    recorder = EffectRecorder(context, known)
    for move, command in enumerate((command.lower() for command in commands), 1):
        change = sandbox.attempt(command)
        found = change and recorder.classify(plain(command), change)
        if change and found and (found[0].kind is not Kind.PLACE or change.gain):
            stop, facts = found[0].stop, found[1]
            if stop.gain > 0:
                seen = any(r[0] == stop.gain and r[1:] in ((stop.to, 0), *((0, f) for f in facts))
                           for r in rehearsal.progress.trails)  # fmt: skip
            elif stop.moves:
                seen = ("place", stop.to) in known.facts or stop.to == sandbox.start.place
            else:
                seen = stop.fact in known.facts or found[0].kind is Kind.UNDO
            if not seen:
                yield Miss(move, command, _cause(context, rehearsal, command, change))
        sandbox.type(command)
        if sandbox.keep().over:
            break
    if sandbox.here.score > score:
        yield Miss(len(commands), "", "route too long")


def _cause(context: SearchContext, rehearsal: Rehearsal, command: str, wanted: Change) -> str:
    sandbox, known = context.sandbox, rehearsal.knowledge
    place = sandbox.here.place
    if is_question(place):
        return "answer not tried"
    if not known.visits.get(place):
        return "room not reached"
    things = context.finder.survey([*known.words.row(place), *context.finder.nouns(sandbox.look())])
    costed = sorted(_all_candidates(context.catalog, things, context.finder.is_creature, _ANY_COST))
    words = {word for thing in things for word in thing.phrase.split()}
    likely = [pair for pair in costed if not words.isdisjoint(command.split())]
    for cost, candidate in (likely or costed)[:3000]:
        change = sandbox.attempt(candidate.command)
        if (
            change
            and change[:2] == wanted[:2]
            and len({*change.facts} & {*wanted.facts}) * 2 >= len(wanted.facts)
        ):
            visits = known.visits[place]
            return f"state not kept ({candidate.command!r}, cost {cost:.1f}, {visits} visits)"
    names = {
        sandbox.story.key(w)
        for t in things
        for w in (*t.phrase.split(), *sandbox.story.synonyms.get(t.obj, ()))
    }
    nouns = context.finder.nouns(command.partition(" ")[2].encode())
    return (
        "verb not tried" if all(sandbox.story.key(n) in names for n in nouns) else "noun not seen"
    )


def _all_candidates(
    catalog: TemplateCatalog,
    things: list[Thing],
    is_creature: Callable[[Thing], bool],
    ceiling: float,
) -> Iterator[tuple[float, Candidate]]:
    """Every command up to a cost."""
    yield from ((0.5, plain(direction)) for direction in catalog.directions)
    yield from ((t.cost, plain(t.text)) for t in catalog.bare if t.cost <= ceiling)
    for thing in things:
        for template in catalog.single:
            if (cost := template.cost + fit(template, thing, is_creature)) <= ceiling:
                yield cost, fill(template, thing)
        for template in catalog.paired:
            base = template.cost + fit(template, thing, is_creature)
            for tool in things if base < ceiling else ():
                if (cost := base + pair_cost(thing, tool)) <= ceiling:
                    yield cost, fill(template, thing, tool)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_games_dir(parser)
    parser.add_argument("games", nargs="*", default=["jericho33"])
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--seed", type=int, default=0, help="of the search; the dice are Jericho's")
    arguments = parser.parse_args(argv)
    causes: Counter[str] = Counter()
    for story in find_stories(arguments.games, load_settings(games_dir=arguments.games_dir)):
        with plain_game(story) as env, Engine(story) as engine:
            walkthrough = env.get_walkthrough()[len(engine.opening.typed) :]
            request = Request(100, arguments.effort, arguments.seed, frozenset())
            score, found = engine.run(partial(diagnose, walkthrough, request))
        print(f"{story.name}: {score} points", flush=True)
        for miss in found:
            print(f"  move {miss.move}, {miss.command!r}: {miss.cause}")
        causes.update(miss.cause.partition(" (")[0] for miss in found[:1])
    print("First causes:", ", ".join(f"{cause} {count}" for cause, count in causes.most_common()))
    return 0


if __name__ == "__main__":
    from evaluation.benchmarks import diagnosis  # so that the worker can find `diagnose`

    sys.exit(run_command(diagnosis.main))
