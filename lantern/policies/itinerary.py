"""What is left of a verified route, and how to describe it honestly."""

from dataclasses import dataclass

from lantern.protocol import Move, Route, RouteStep


@dataclass(frozen=True)
class Itinerary:
    """Steps from the present position, where the score is `score`."""

    score: int
    steps: tuple[RouteStep, ...] = ()
    afterwards: tuple[RouteStep, ...] = ()

    @classmethod
    def of(cls, route: Route) -> "Itinerary":
        return cls(route.start_score, route.steps, route.afterwards)

    @property
    def final_score(self) -> int:
        return self.steps[-1].score if self.steps else self.score

    @property
    def new_rooms(self) -> int:
        return sum(step.new_room for step in self.steps)

    @property
    def worth(self) -> tuple[int, int]:
        """Points decide, and then rooms."""
        return self.final_score, self.new_rooms

    @property
    def leg(self) -> tuple[RouteStep, ...]:
        """The steps up to the next points or, when there are none, the next new room."""
        numbered = list(enumerate(self.steps, 1))
        scoring = [count for count, step in numbered if step.score > self.score]
        exploring = [count for count, step in numbered if step.new_room]
        return self.steps[: (scoring or exploring or [len(self.steps)])[0]]

    def prospect(self) -> str:
        """What the leg brings, such as "+25 in 4 moves"."""
        leg = self.leg
        moves = "1 move" if len(leg) == 1 else f"{len(leg)} moves"
        if leg[-1].score > self.score:
            return f"+{leg[-1].score - self.score} in {moves}"
        return f"a new room in {moves}" if leg[-1].new_room else f"the route ends in {moves}"

    def foresaw(self, move: Move) -> bool:
        """Whether this move was the next step, and scored as it did in rehearsal."""
        coming = (*self.steps, *self.afterwards)[:1]
        return any((step.action, step.score) == (move.action, move.score or 0) for step in coming)

    def after(self, move: Move) -> "Itinerary":
        """The rest of the route, or nothing if the move has left it."""
        if not self.foresaw(move):
            return Itinerary(move.score or 0)
        return Itinerary(move.score or 0, self.steps[1:], self.afterwards[0 if self.steps else 1 :])
