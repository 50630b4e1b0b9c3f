"""The copy of the game that experiments leave, as a policy expects to see a game."""

from lantern.common.game_map import RoomMap
from lantern.protocol import Move, Status
from lantern.study_protocol import Experiment


class PracticeGame:
    """A map and a status for wherever the last experiment ended."""

    def __init__(self, atlas: RoomMap, real: Status) -> None:
        self._atlas, self.status = atlas, real

    def follow(self, experiment: Experiment) -> list[Move]:
        """Take in an experiment. Returns its moves, as a game that had only those would."""
        atlas, end = self._atlas, experiment.end
        atlas.arrive(experiment.start.loc_id, experiment.start.location)
        moves = []
        for trial in experiment.trials:
            is_new = trial.move.loc_id is not None and trial.move.loc_id not in atlas.places
            moves.append(trial.move.model_copy(update={"new_room": is_new}))
            atlas.record(moves[-1])
        atlas.arrive(end.loc_id, end.location, experiment.description)
        self.status = self.status.model_copy(
            update={
                **end.model_dump(include=set(Status.model_fields)),
                "description": experiment.description,
                "dark": end.loc_id is None,
                "inventory": experiment.inventory,
                "visible_objects": experiment.visible_objects,
                "last_observation": (moves or [end])[-1].text,
                "rooms_visited": len(atlas.places),
                "outcomes_here": dict(atlas.place.outcomes),
                "edges_here": dict(atlas.place.edges),
                "untried_directions": tuple(atlas.place.untried()),
                "suggested_interactions": (),
            }
        )
        return moves
