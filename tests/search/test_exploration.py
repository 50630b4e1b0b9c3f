"""Reading a story's code for clues, and the kinds of puzzle that discovery solves."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lantern.engine.grammar import read_grammar
from lantern.engine.library import read_story
from lantern.engine.routines import read_routines
from lantern.engine.zmachine import ZMachine
from lantern.search.actions.code_analysis import read_clauses
from lantern.search.actions.code_hints import Clues
from lantern.search.actions.templates import TemplateCatalog
from lantern.server.playthrough import Playthrough
from lantern.settings import Settings
from tests.engine.stories import written_for_tests

WORKSHOP = written_for_tests("workshop")


def clues_of(data):
    """For each object's name: its templates, each with the names of what it depends on."""
    story = ZMachine(data)
    grammar = read_grammar(story)
    clues = Clues(story, TemplateCatalog(story, grammar))
    clues.read(read_clauses(story, grammar))
    return {
        story.name(obj): {c.template.text: set(map(story.name, c.depends_on)) for c in row}
        for obj, row in clues.of.items()
    }


def test_clues_name_a_things_verbs_and_what_they_depend_on():
    clues = clues_of(WORKSHOP.data)
    assert set(clues["sponge"]) == {"squeeze {0}"}
    assert set(clues["press"]) == {"pull {0}"}
    assert clues["press"]["pull {0}"] >= {"red switch", "green switch", "blue switch"}
    assert "sponge" not in clues["press"]["pull {0}"]


@pytest.mark.parametrize(
    ("file", "thing", "template", "other"),
    [
        ("zork1.z5", "rope", "tie {1} to {0}", "wooden railing"),  # Infocom
        ("library.z5", "circulation desk attendant", "give {1} to {0}", ""),  # Inform 5
        ("acorncourt.z5", "tree", "point {1} at {0}", "window"),  # Inform 6
    ],
)
def test_each_compilers_code_is_read(games_dir, file, thing, template, other):
    clues = clues_of(read_story(games_dir / file).data)
    assert other in clues[thing][template]
    assert "squeeze {0}" not in clues[thing]


@settings(derandomize=True, deadline=None, database=None, max_examples=10)
@given(st.lists(st.tuples(st.integers(1, 60_000), st.integers(0, 255)), max_size=500))
def test_damaged_code_is_read_without_an_exception(damage):
    data = bytearray(WORKSHOP.data)
    for address, value in damage:
        data[address] = value
    story = ZMachine(bytes(data))
    assert all(code for code in read_routines(story).values())
    for owner, clause in read_clauses(story, read_grammar(story)):
        assert {owner, *clause.named} <= {0, *story.objects}


def final_score(story, effort=0.2, **settings):
    game = Playthrough(story, Settings(search_effort=effort, **settings))
    try:
        route = game.simulator.rehearse(100, (), None, 1.0, 0)
        return [game.play(step.action).score for step in route.steps][-1]
    finally:
        game.close()


@pytest.fixture(scope="module")
def workshop_score():
    return final_score(WORKSHOP)


@pytest.mark.parametrize(
    "points",
    [1, 2, 4, 8, 16, 64],
    ids=["rare verb", "three switches", "count of walks", "hidden count", "unlikely blow", "delay"],
)
@pytest.mark.slow
def test_a_kind_of_puzzle_is_solved(workshop_score, points):
    assert workshop_score & points


@pytest.mark.slow
def test_a_word_that_only_the_code_knows_is_not_said():
    story = ZMachine(WORKSHOP.data)
    words = [clause.words for _, clause in read_clauses(story, read_grammar(story))]
    assert story.key("marmalade") in str(words)
    assert not final_score(WORKSHOP, 0.08, read_code=True) & 32
    game = Playthrough(WORKSHOP, Settings())
    try:
        assert [game.play(c).score for c in ("east", "ask bear about marmalade")] == [0, 32]
    finally:
        game.close()
