"""Whether a move was a success, a failure or neither."""

from lantern.protocol import Move, Status


class ProgressJudge:
    """Remembers every position, so that going round in circles never looks like success."""

    def __init__(self) -> None:
        self._things: set[str] = set()
        self._facts: set[int] = set()
        self._positions: set[tuple[object, ...]] = set()
        self._best_score = 0

    def visit(self, status: Status) -> bool:
        """Note a position, and say whether it is new."""
        position = (status.loc_id, _things_in(status), status.score, len(self._facts))
        is_new = position not in self._positions
        self._positions.add(position)
        self._things |= _things_in(status)
        self._best_score = max(self._best_score, status.score or 0)
        return is_new

    def judge(self, move: Move, facts: tuple[int, ...], status: Status) -> bool | None:
        """True for new points, rooms or things; False for a loss, or a position seen before."""
        has_gained = (move.score or 0) > self._best_score or not _things_in(status) <= self._things
        self._facts.update(facts)
        is_new = self.visit(status)
        if move.score_change < 0 or move.died:
            return False
        if has_gained or move.new_room:
            return True
        return None if is_new else False


def _things_in(status: Status) -> frozenset[str]:
    return frozenset(item.partition(" (")[0] for item in status.inventory)
