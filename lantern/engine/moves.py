"""From what the engine saw to what the tools report."""

from lantern.common.replies import is_refusal
from lantern.engine.turn import GameTurn
from lantern.protocol import Move


def as_move(
    turn: GameTurn, action: str, number: int, before: GameTurn | None, *, new_room: bool = False
) -> Move:
    """The move that led from `before` to `turn`. The opening has no `before`."""
    scores = (turn.score, before.score if before else None)
    change = 0 if scores[0] is None or scores[1] is None else scores[0] - scores[1]
    moved = before is not None and turn.relocated
    return Move(
        action=" ".join(action.split()),
        text=turn.text,
        score=turn.score,
        score_change=change,
        moves=number,
        loc_id=turn.room,
        location=turn.room_name,
        moved=moved,
        new_room=new_room,
        failed=before is not None and not (moved or change) and is_refusal(turn.text),
        died=turn.died,
        won=turn.won,
        game_over=turn.game_over,
        awaiting_key=turn.awaiting_key,
        in_menu=turn.in_menu,
        menu_entries=turn.menu_entries,
        typed=turn.typed,
        repeated_points=turn.repeated_points,
    )
