"""What the search knows, for a reader."""

import re
from collections import Counter
from functools import cached_property

from lantern.common.text import clip
from lantern.search.routing.left_out import last_command, left_out
from lantern.search.simulation.positions import is_question
from lantern.search.state.knowledge import Knowledge
from lantern.search.state.plans import Plan, Reward
from lantern.search.state.progress import SearchProgress
from lantern.search.study.names import Names
from lantern.search.study.remarks import GRAVE, Remarks
from lantern.study_protocol import RoomFindings, StudyFindings

_DESCRIPTION, _REMARKS, _OTHER_REMARKS = 2000, 4000, 1400  # in characters
_MOST_SCENERY, _MOST_OBSTACLES, _MOST_TEXTS, _OBSTACLES_OF_A_ROOM = 10, 60, 150, 8


class Digest:
    """An overview of the game, or one room in full."""

    def __init__(self, known: Knowledge, progress: SearchProgress, names: Names) -> None:
        self._known, self._progress, self._names = known, progress, names

    @cached_property
    def _remarks(self) -> Remarks:
        return Remarks(self._known, self._names)

    def overview(self, route: Plan, best_score: int) -> StudyFindings:
        known, names, remarks = self._known, self._names, self._remarks
        unused, open_in = self._unused(), Counter[int]()
        for place, rank, _ in remarks.obstacles:
            open_in[place] += 3 if rank >= GRAVE else 1
        furnished, rooms, descriptions = {s.place for s in known.sightings.values()}, [], set()
        used_rooms = {
            stop.place for stop in route if stop.gain > 0 or stop.identity in known.taught
        }
        for place, name in names.rooms.items():
            things, description = self._things(place), self._description(place)
            is_copy = description in descriptions and place not in furnished
            descriptions.add(description)
            is_done = place in used_rooms and not open_in[place]
            unexplained = (
                0 if is_copy else open_in[place] + min(len(things), 1 if is_done else 6) + 1
            )
            ways = self._ways(place)
            rooms.append(RoomFindings(name=name, things=things, ways=ways, unexplained=unexplained))
        portable = sorted(
            known.carried.keys() & known.sightings.keys(), key=lambda o: (o not in unused, o)
        )
        return StudyFindings(
            rooms=tuple(rooms),
            best_score=best_score,
            route=names.outline(route),
            off_route=tuple(dict.fromkeys(left_out(self._progress, route, names.room))),
            portable=tuple(dict.fromkeys(map(names.thing, portable))),
            obstacles=tuple(ranked.remark for ranked in remarks.obstacles[:_MOST_OBSTACLES]),
            texts=tuple(ranked.remark for ranked in remarks.texts[:_MOST_TEXTS]),
        )

    def room(self, place: int, best_score: int) -> StudyFindings:
        remarks, description = self._remarks, self._description(place)
        said = " ".join(description.split())
        obstacles, texts, others = (
            [r.remark for r in kind if r.place == place and r.remark.reply not in said]
            for kind in (remarks.obstacles, remarks.texts, remarks.others)
        )
        shown, left = obstacles[:_OBSTACLES_OF_A_ROOM], _REMARKS
        for kind, limit in ((texts, _REMARKS), (others, _OTHER_REMARKS)):
            left = min(left + _OTHER_REMARKS // 2 * (kind is others), limit)
            for remark in kind:
                size = len(remark.command) + len(remark.reply)
                if size <= left and not any(remark.reply in other.reply for other in shown):
                    shown, left = [*shown, remark], left - size
        room = RoomFindings(
            name=self._names.room(place),
            things=self._things(place, with_causes=True),
            ways=self._ways(place),
            description=description,
            remarks=tuple(shown),
        )
        unshown = sum(not any(text.reply in each.reply for each in shown) for text in texts)
        return StudyFindings(rooms=(room,), best_score=best_score, left_out=unshown)

    def rewards(self) -> dict[Reward, str]:
        """For each reward, the command that brought it."""
        return {
            reward: f"{last_command(trail)} ({self._names.room(trail[-1].place)}) {reward[0]:+}"
            for reward, trail in self._progress.trails.items()
            if reward[0] and trail
        }

    def _unused(self) -> set[int]:
        """What can be carried, and has not been named by any command that mattered."""
        known = self._known
        used = {
            thing.obj
            for row in known.actions.values()
            for action in row.values()
            if action.stop.identity in known.useful and not action.stop.command.startswith("take ")
            for thing in (action.candidate.target, action.candidate.tool)
        }
        return known.carried.keys() - used

    def _description(self, place: int) -> str:
        look = self._known.lit.get(place) or self._known.dark.get(place, b"")
        return clip(self._remarks.clean(look), _DESCRIPTION) or "It has no description."

    @cached_property
    def _names_of_portables(self) -> set[str]:
        things = (obj for obj in self._known.carried if obj in self._known.sightings)
        return {word for obj in things for word in self._names.thing(obj).lower().split()}

    def _things(self, place: int, with_causes: bool = False) -> tuple[str, ...]:
        """What can be carried comes first."""
        known, names = self._known, self._names
        here = {obj: at for obj, at in known.sightings.items() if at.place == place}
        seen = [
            obj for obj, at in here.items() if not (at.at_start or known.is_backdrop(at.phrase))
        ]
        objects = [
            names.thing(obj)
            + f" (after: {here[obj].after})" * bool(with_causes and here[obj].after)
            for obj in sorted(seen, key=lambda obj: obj not in known.carried)
        ]
        named = {*" ".join(objects).lower().split(), *self._names_of_portables}
        described = set(re.findall(r"[\w-]+", self._description(place).lower())) - named
        scenery = [
            w for w in known.scenery.row(place) if w in described and not known.is_backdrop(w)
        ]
        return tuple(dict.fromkeys([*objects, *scenery[:_MOST_SCENERY]]))

    def _ways(self, place: int) -> dict[str, str]:
        by_room: dict[int, str] = {}
        for to, command in sorted(self._known.ways.row(place), key=lambda way: len(way[1]) > 9):
            if to != place and not is_question(to):
                by_room.setdefault(to, command)
        return {command: self._names.room(to) for to, command in by_room.items()}
