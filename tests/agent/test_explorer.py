"""The policies that need no model: the explorer, with and without peeks, and random."""

import asyncio
from types import SimpleNamespace

import pytest
from fastmcp import Client

from lantern import Context, LanternError, Run, Settings, Tools, create_server
from lantern.agent.memory import Ways
from lantern.common.game_map import RoomMap
from lantern.policies.explorer import cues, habits
from lantern.policies.explorer.agenda import best_plan
from lantern.policies.explorer.peeking import Peeking
from lantern.policies.explorer.policy import PATIENCE
from lantern.policies.explorer.reading import MOST_BLOWS, Reading
from lantern.protocol import Move, Status
from lantern.run import opening_of
from lantern.server.simulator import Simulator
from tests.agent.runs import collect, run


def take_over(commands, lookahead, max_moves, model=None):
    """The explorer's run after a person has played these commands."""
    settings = Settings(lookahead=lookahead, agent_policy="explorer")

    async def main():
        async with Client(create_server(settings)) as client:
            tools = Tools(client)
            history = [opening_of(await tools.status())]
            history += [await tools.play_action(command) for command in commands]
            options = {"max_moves": max_moves, "history": history, "model": model}
            return await collect(Run(client, settings, **options))

    return asyncio.run(main())


class Reader:
    """The text-only agenda, told of a made-up game one move at a time."""

    def __init__(self, description, things=(), inventory=()):
        self.ways = Ways()
        self.agenda = Reading(None, self.ways)
        self.room, self.seen = 1, {1}
        self.description, self.things, self.inventory = description, things, inventory
        self._look(description)

    def play(self, action, reply, to=None, inventory=None):
        """With `to`, the move leads to that room, and the reply is its description."""
        origin, self.room = self.room, to or self.room
        if to:
            self.description, self.things = reply, ()
        if inventory is not None:
            self.inventory = inventory
        move = Move(
            action=action,
            text=reply,
            score=0,
            moves=1,
            loc_id=self.room,
            location=self.description.partition("\n")[0],
            moved=bool(to),
            new_room=self.room not in self.seen,
        )
        self.seen.add(self.room)
        self.ways.record(origin, move)
        self.agenda.record(origin, move)
        self._look(reply)

    @property
    def choice(self):
        return best_plan(self.agenda, self.ways, self.room, 100).command

    @property
    def values(self):
        options = sorted(self.agenda.options(self.room))
        return {option.command: option.value for option in options}

    def _look(self, reply):
        status = Status.model_construct(
            loc_id=self.room,
            description=self.description,
            visible_objects=self.things,
            inventory=self.inventory,
            last_observation=reply,
        )
        asyncio.run(self.agenda.update(status))


@pytest.mark.slow
def test_with_peeks_it_scores_and_explores_and_never_dies():
    played = run({"lookahead": "peek"}, max_moves=25)
    assert played.summary.score >= 10 and len(played.summary.rooms) >= 6
    assert not any(step.move.died or step.move.failed for step in played.steps)


@pytest.mark.slow
def test_with_only_the_text_it_scores_and_simulates_nothing_and_ignores_the_seed():
    first, second = (run(max_moves=25, seed=seed) for seed in (1, 2))
    assert first.summary.score >= 5 and len(first.summary.rooms) >= 5
    assert first.summary.simulated_commands == 0
    assert first.actions == second.actions


@pytest.mark.parametrize("lookahead", ["none", "peek"])
@pytest.mark.slow
def test_taking_over_in_the_dark_it_lights_the_lamp(solution, lookahead):
    played = take_over([*solution[:17], "down"], lookahead, max_moves=1)
    assert played.header.earlier[-1].loc_id is None
    assert played.steps[0].move.loc_id is not None and not played.steps[0].move.moved


def test_with_no_lamp_it_leaves_the_dark_the_way_it_came(solution):
    played = take_over([*solution[:17], "drop lantern", "down"], "none", max_moves=1)
    assert played.actions == ["up"]


@pytest.mark.slow
def test_long_stuck_it_takes_stock():
    played = take_over(["wait"] * PATIENCE, "none", max_moves=3)
    assert [action.split()[0] for action in played.actions] == ["look", "inventory", "examine"]


@pytest.mark.slow
def test_a_way_into_the_dark_is_not_tried_again_once_a_light_has_shown_the_room(solution):
    settings = Settings(lookahead="peek")

    async def main():
        async with Client(create_server(settings)) as client:
            tools, ways = Tools(client), Ways()
            opening = opening_of(await tools.status())
            atlas = RoomMap.of(opening, [await tools.play_action(c) for c in solution[:17]])
            peeking = Peeking(
                Context(tools, SimpleNamespace(available=False), atlas, None, 0), ways
            )
            await peeking.update(await tools.status())
            kitchen = atlas.here
            before = [option.command for option in peeking.options(kitchen)]
            for command in ("down", "turn on lantern"):
                origin, move = atlas.here, await tools.play_action(command)
                atlas.record(move)
                ways.record(origin, move)
                peeking.record(origin, move)
            await peeking.update(await tools.status())
            return before, [option.command for option in peeking.options(kitchen)]

    before, after = asyncio.run(main())
    assert "down" in before and "down" not in after


def test_a_way_that_has_shut_is_forgotten():
    def down(to, **facts):
        return Move(action="d", text="", score=0, moves=1, loc_id=to, location="", **facts)

    ways = Ways()
    ways.record(1, down(2, moved=True, new_room=True))
    assert (ways.walks(1)[2], ways.walks(2)[1]) == (("down",), ("up",))
    ways.record(1, down(1))
    assert 2 not in ways.walks(1)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("Which do you mean, the red key or the blue key?", "red key"),
        ("Which book do you mean, the old book, the diary or the atlas?", "old book"),
        ("What do you want to search: the high bed or the low bed?", "high bed"),
        ("It is a long way down. Are you sure?", "yes"),
        ("Would you like instructions? (y/n)", "no"),
        ("Do you really want to quit?", "no"),
        ("What do you want to open?", ""),
        ("Who would live in such a place?", ""),
    ],
)
def test_routine_questions_get_routine_answers(text, answer):
    assert cues.answer_to(text) == answer


def test_it_reads_exits_things_and_obstacles():
    exits = cues.exits_in("A path leads north. To the east is a sheer cliff. Steps descend.")
    assert exits["north"] > exits["down"] > exits["east"]
    assert cues.head_nouns("An oak door and a mat.", ["oak", "door", "mat"]) == ["door", "mat"]
    assert cues.things_found("Opening the box reveals a rusty nail.") == ["nail"]
    assert cues.shut_thing("You can't, since the oak door is in the way.") == "door"
    assert habits.held(["a set of keys", "a lamp (lit)"], habits.KEYS) == ["keys"]


def test_a_direction_is_judged_by_its_own_clause():
    exits = cues.exits_in(
        "A hedge blocks the way south and a lane runs east. Moss grows on the north wall. "
        "A nail sticks up."
    )
    assert exits["east"] > exits["north"] > exits["up"] > exits["south"]


@pytest.mark.parametrize(
    ("reply", "found"),
    [
        ("You find a comb, an old map, and some string.", ["comb", "map", "string"]),
        ("You lift the mat and discover... a coin!", ["coin"]),
        ("In the jar is a beetle crawling about.", ["beetle"]),
        ("You find nothing of interest.", []),
    ],
)
def test_it_reads_what_has_come_to_light(reply, found):
    assert cues.things_found(reply) == found


@pytest.mark.parametrize(("place", "choice"), [("old mill", "west"), ("market square", "north")])
def test_the_way_back_is_unexplored_if_the_text_puts_another_place_there(place, choice):
    reader = Reader("Market Square\nA lane runs east.")
    reader.play("east", f"Lane\nA track runs north. To the west is the {place}.", to=2)
    assert reader.choice == choice


def test_unnamed_directions_lose_their_appeal_where_they_have_failed():
    reader = Reader("Field\nGrass.")
    before = reader.values["west"]
    for way in ("north", "south"):
        reader.play(way, "You can't go that way.")
    assert reader.values["west"] < before


def test_a_way_back_that_shows_the_same_room_is_tried_again_but_not_for_ever():
    road = "Road\nIt is long."
    reader = Reader("Gate\nA road runs west.")
    reader.play("west", road, to=2)
    tries = 0
    while reader.choice == "east" or not tries:
        reader.play("east", road)
        tries += 1
        assert tries < 10
    assert tries > 1


def test_an_exit_stopped_by_an_event_is_kept_for_later_and_a_wall_is_not():
    reader = Reader("Hall\nArches lead north and south.")
    reader.play("north", "A procession files through the arch just then. " * 2)
    reader.play("south", "You can't go that way.")
    assert "north" in reader.values and "south" not in reader.values


def test_it_strikes_back_if_armed_and_gives_up_in_time():
    attack = "The gaunt bandit lunges at you."
    unarmed, armed = (Reader("Pass\nA path runs north.", (), held) for held in ((), ("an axe",)))
    for reader in (unarmed, armed):
        reader.play("wait", attack)
    assert unarmed.choice == "north"
    for _ in range(MOST_BLOWS):
        assert armed.choice == "kill bandit with axe"
        armed.play(armed.choice, attack)
    assert armed.choice == "north"


def test_it_offers_things_to_whoever_is_alive_but_keeps_what_it_gets_for_them():
    reader = Reader("Quay\nA ferryman is here.", ("ferryman",), ("a coin", "a hat"))
    assert "give coin to ferryman" not in reader.values
    reader.play("take all", "ferryman: I don't suppose the ferryman would care for that.")
    assert reader.choice == "give coin to ferryman"
    reader.play(reader.choice, "He hands you a ticket.", inventory=("a ticket", "a hat"))
    assert [gift for gift in reader.values if "give" in gift] == ["give hat to ferryman"]


def test_overloaded_it_drops_things_until_it_can_take_a_light():
    reader = Reader("Shed\nA lamp is here.", ("lamp",), ("a rock", "a cup", "a key"))
    reader.play("take all", "lamp: Your load is too heavy.")
    assert reader.choice == "drop cup"
    reader.play("drop cup", "Dropped.", inventory=("a rock", "a key"))
    assert reader.choice == "take lamp"
    reader.play("take lamp", "Your load is too heavy.")
    assert reader.choice == "drop rock"
    reader.play("drop rock", "Dropped.", inventory=("a key",))
    assert reader.choice == "take lamp"


def test_it_shifts_what_is_too_heavy_to_carry():
    reader = Reader("Forge\nAn anvil and a tub are here.", ("anvil", "tub"))
    reader.play("take all", "tub: That is fixed in place.\nanvil: It is far too heavy.")
    assert reader.choice == "move anvil" and "move tub" not in reader.values


def test_a_compound_noun_has_the_habits_of_its_last_part():
    reader = Reader("Study\nA logbook and a hook.", ("logbook", "hook"))
    assert "read logbook" in reader.values and "read hook" not in reader.values


def test_it_uses_a_verb_that_the_game_teaches():
    reader = Reader("Yard\nA statue leans over.", ("statue",), ("a camera",))
    reader.play("examine camera", 'To use it, type "photograph [something]".')
    assert reader.choice == "photograph statue"


def test_a_noun_is_only_examined_until_a_reply_shows_that_it_is_a_thing():
    reader = Reader("Yard\nA statue leans in the gloom.", ("statue", "gloom"))
    assert [command for command in reader.values if "statue" in command] == ["examine statue"]
    reader.play("examine statue", "It is of bronze.")
    reader.play("examine gloom", "You can't see any such thing.")
    assert "push statue" in reader.values and "push gloom" not in reader.values


@pytest.mark.slow
def test_random_plays_valid_actions_as_its_seed_says_and_never_rehearses():
    settings = {"agent_policy": "random", "lookahead": "search"}
    first, again, other = (run(settings, max_moves=4, seed=seed) for seed in (1, 1, 2))
    assert first.actions == again.actions != other.actions
    assert not any(step.rehearsals or step.move.failed for step in first.steps)


@pytest.mark.slow
def test_zork_with_peeks(games_dir):
    played = run({"game": "zork1", "games_dir": games_dir, "lookahead": "peek"}, max_moves=50)
    assert played.summary.score >= 35


@pytest.mark.slow
def test_a_peek_that_is_refused_does_not_end_the_run(monkeypatch):
    peek, refused = Simulator.peek, []

    def peek_unless_all(self, action):
        if action == "take all":
            refused.append(action)
            raise LanternError("It crashes this story.")
        return peek(self, action)

    monkeypatch.setattr(Simulator, "peek", peek_unless_all)
    two_to_take = [
        "north",
        "east",
        "take herring",
        "west",
        "west",
        "open chest",
        "drop herring",
    ]
    played = take_over(two_to_take, "peek", 3)
    assert refused
    assert played.summary.stop_reason == "out_of_moves"
