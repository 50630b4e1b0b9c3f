"""Finishing a route: new rooms for its spare moves, and then harmless commands for the rest."""

from collections import Counter
from collections.abc import Iterator

from lantern.common.game_commands import DIRECTION_WORDS
from lantern.search.actions.candidates import KEYS
from lantern.search.batch import Batch
from lantern.search.routing import Router
from lantern.search.simulation.positions import Line, Node, is_question
from lantern.search.travel import essential

_WORK_FOR_ROOMS, _WORK_FOR_THE_REST = 700_000, 150_000
_LOOKS_PER_STAY = 3


def finish(
    line: Line, first: str | None, visited: frozenset[int] | None, batch: Batch
) -> list[str]:
    """The commands of a line, begun with `first`. If `visited` is given, every move is filled."""
    traveller, sandbox = batch.traveller, batch.sandbox
    if first is not None:
        traveller.start = traveller.play(sandbox.root, first)[0]
    router = batch.router()
    ends = [traveller.start, *traveller.follow(traveller.start, line)]
    if first is not None:
        ends += traveller.follow(traveller.start, essential(line))
    fitting = (node for node in ends if node.depth <= batch.request.moves)
    end = max(fitting, key=lambda node: (node.position.score, -node.depth))
    if visited is not None:
        end = _with_more_rooms(batch, router, end, visited)
        end = _with_harmless_moves(batch, end)
    return [node.command for node in end.path()]


def _with_more_rooms(batch: Batch, router: Router, end: Node, visited: frozenset[int]) -> Node:
    """New rooms are visited after the last point if they can be, and otherwise on detours."""
    traveller, sandbox, moves = batch.traveller, batch.sandbox, batch.request.moves
    limit = sandbox.work + _WORK_FOR_ROOMS

    def merit(node: Node) -> tuple[bool, int, int, int]:
        return node.depth <= moves, node.position.score, len(_rooms_on(node) - visited), -node.depth

    best = max((_wander(batch, end, visited, blur) for blur in range(4)), key=merit)
    rooms = [it for it in batch.known.discoveries if it[0] == "room" and it[1] > 0]
    for room in rooms * 2:
        is_wanted = room[1] not in visited | _rooms_on(best)
        if is_wanted and best.depth < moves and sandbox.is_within(limit):
            line = best.line()[traveller.start.depth :]
            detour = router.with_recipe(line, traveller.recipe(room, limit))
            options = [best, *traveller.follow(traveller.start, detour)]
            best = max((*options, traveller.extend(best, room, limit) or best), key=merit)
    return best


def _wander(batch: Batch, node: Node, visited: frozenset[int], blur: float) -> Node:
    """Walk to the nearest new room again and again. `blur` makes the choice a little random."""
    traveller, rng, moves = batch.traveller, batch.rng, batch.request.moves
    wanted = [room for room, look in batch.known.rooms.items() if look and room not in visited]
    seen = _rooms_on(node)
    while wanted := [room for room in wanted if room not in seen]:
        here = node.position.place
        room = min(wanted, key=lambda it: traveller.distance(here, it) + blur * rng.random())
        if node.depth + traveller.distance(here, room) > moves:
            break
        wanted.remove(room)
        there = traveller.walk(node, room)
        is_safe = there and not there.position.dark and there.position.score >= node.position.score
        if there and is_safe and there.depth <= moves:
            node, seen = there, _rooms_on(there)
    return node


def _rooms_on(node: Node) -> set[int]:
    return {it.position.place for it in (node, *node.path()) if not it.position.dark}


def _with_harmless_moves(batch: Batch, start: Node) -> Node:
    """Look at things and walk about, going back on any move that leads into a trap."""
    sandbox = batch.sandbox
    limit = sandbox.work + _WORK_FOR_THE_REST + 5 * batch.request.moves * sandbox.price
    best, dead_ends = start, 0
    stack = [] if start.position.over else [_harmless_moves(batch, start)]
    while stack and best.depth < batch.request.moves and sandbox.is_within(limit):
        if node := next(stack[-1], None):
            stack.append(_harmless_moves(batch, node))
            if node.depth > best.depth:
                best, dead_ends = node, 0
        else:  # a trap may be sprung long before it closes, so go back further each time
            dead_ends += 1
            del stack[max(len(stack) > 1, len(stack) - dead_ends) :]
    return best


def _harmless_moves(batch: Batch, node: Node) -> Iterator[Node]:
    """Each harmless move from a node, the most natural first."""
    here, path = node.position, node.path()
    typed, arrivals = {it.command for it in path}, Counter(it.position.place for it in path)
    ways = batch.known.ways.get(here.place, {})
    walks = sorted(ways.keys() & DIRECTION_WORDS, key=lambda way: (arrivals[ways[way]], way))
    in_sight = [] if here.dark else batch.known.sightings.get(here.place, {})
    looks = [look for phrase in in_sight if (look := f"examine {phrase}") not in typed][:2]
    has_stayed = all(it.position.place == here.place for it in path[-_LOOKS_PER_STAY:])
    commands = [*walks, *looks] if has_stayed else [*looks, *walks]
    for command in KEYS if is_question(here.place) else [*commands, "look", "wait"]:
        after, is_refused = batch.traveller.play(node, command)
        there = after.position
        is_in_vain = (is_refused and command in looks) or (
            command in ways and there.spot == here.spot
        )
        if not (there.over or is_in_vain or there.score < here.score or there.dark > here.dark):
            yield after
