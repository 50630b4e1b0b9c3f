"""An experiment as the search reports it, put into the tool's terms."""

from lantern.engine.moves import as_move
from lantern.engine.replies import items_in
from lantern.engine.turn import GameTurn
from lantern.protocol import Move
from lantern.search.results import Attempt, ExperimentResult
from lantern.study_protocol import WORKED, Experiment, SearchNews, TriedCommand, Verdict


def as_experiment(result: ExperimentResult, news: SearchNews, seen: set[int]) -> Experiment:
    """`seen` is the rooms of the real game, which are new to no experiment."""
    turns = result.turns
    moves = [as_move(turns[0], "", result.moves_before, None)]
    known, trials = {None, turns[0].room, *seen, *result.rooms_known}, []
    for attempt, before, turn in zip(result.attempts, turns, turns[1:], strict=False):
        is_new = turn.room not in known
        known.add(turn.room)
        move = as_move(turn, attempt.typed, moves[-1].moves + 1, before, new_room=is_new)
        verdict = _verdict(move, attempt, before, turn)
        moves.append(move.model_copy(update={"failed": move.failed and verdict not in WORKED}))
        trials.append(
            TriedCommand(
                command=attempt.command, move=moves[-1], verdict=verdict, advice=attempt.advice
            )
        )
    return Experiment(
        **dict(news),
        start=moves[0],
        origin=result.origin,
        start_inventory=tuple(items_in(result.first_scene.inventory)),
        done_before=result.done_before,
        problem=f"{result.problem} {_why_ended(result)}".strip(),
        trials=tuple(trials),
        unplayed=result.unplayed,
        end=moves[result.survived],
        description=result.scene.look,
        inventory=tuple(items_in(result.scene.inventory)),
        visible_objects=result.nouns,
    )


def _verdict(move: Move, attempt: Attempt, before: GameTurn, turn: GameTurn) -> Verdict:
    if move.score_change > 0 or move.won:
        return "points"
    if move.died or move.game_over:
        return "died"
    if move.new_room:
        return "new room"
    if attempt.verdict in WORKED:
        return attempt.verdict
    if move.moved or move.score_change or (attempt.verdict is None and turn.held != before.held):
        return "changed something"
    return attempt.verdict or ("nothing" if move.failed else "no change seen")


def _why_ended(result: ExperimentResult) -> str:
    if result.turns[-1].won:
        return "The game was won there."
    if result.turns[-1].game_over:
        return "The game ended there. To resume is to go on from just before that command."
    if result.unplayed and not result.problem:
        return f'It stopped at "{result.unplayed[0]}", which cannot be played there.'
    return ""
