"""An experiment as the search reports it, put into the tool's terms."""

from lantern.engine.moves import as_move
from lantern.engine.replies import items_in
from lantern.protocol import Move
from lantern.search.results import Attempt, Outcome
from lantern.study_protocol import Experiment, Trial, Verdict


def as_experiment(outcome: Outcome, seen: set[int]) -> Experiment:
    """`seen` is the rooms of the real game, which are new to no experiment."""
    number, turns = outcome.moves_before, outcome.turns
    moves = [as_move(turns[0], "", number, None)]
    known, trials = {None, turns[0].room, *seen, *outcome.rooms_known}, []
    for attempt, before, turn in zip(outcome.attempts, turns, turns[1:], strict=False):
        is_new = turn.room not in known
        moves.append(as_move(turn, attempt.typed, moves[-1].moves + 1, before, new_room=is_new))
        known.add(turn.room)
        verdict = _verdict(moves[-1], attempt)
        trials.append(
            Trial(command=attempt.command, move=moves[-1], verdict=verdict, advice=attempt.advice)
        )
    return Experiment(
        start=moves[0],
        problem=f"{outcome.problem} {_why_ended(outcome)}".strip(),
        trials=tuple(trials),
        end=moves[outcome.survived],
        description=outcome.scene.look,
        inventory=tuple(items_in(outcome.scene.inventory)),
        visible_objects=outcome.nouns,
        is_news=outcome.is_news,
        opened_rooms=outcome.opened.rooms,
        opened_things=outcome.opened.things,
        opened_points=outcome.opened.points,
        best_score=outcome.best_score,
        simulated_commands=outcome.simulated,
    )


def _verdict(move: Move, attempt: Attempt) -> Verdict:
    if move.score_change > 0 or move.won:
        return "points"
    if move.died or move.game_over:
        return "died"
    if move.new_room:
        return "new room"
    if attempt.changed or move.moved or move.score_change:
        return "new thing" if attempt.gained else "changed something"
    return "word not known" if attempt.advice else "nothing"


def _why_ended(outcome: Outcome) -> str:
    if outcome.turns[-1].won:
        return "The game was won there."
    if outcome.turns[-1].game_over:
        return "The game ended there. To resume is to go on from just before that command."
    if outcome.unplayed:
        return f'It stopped at "{outcome.unplayed[0]}", which cannot be played there.'
    return ""
