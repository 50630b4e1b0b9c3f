"""What can be typed: the things in reach, and the grammar's templates."""

from lantern.common.game_commands import is_fair
from lantern.search.actions.candidates import answers_to, fill
from lantern.search.actions.objects import Thing


def test_a_thing_is_found_only_once_it_is_within_reach(in_sandbox, story):
    def job(context):
        seen = []
        for command in ("north", "west", "open chest", "take lantern"):
            context.sandbox.type(command)
            context.sandbox.keep()
            things = context.finder.survey(())
            seen.append([thing.held for thing in things if "lantern" in thing.phrase])
        return seen

    assert in_sandbox(story, job) == [[], [], [False], [True]]


def test_templates_are_fair_and_the_cheapest_come_first(in_sandbox, story):
    def job(context):
        catalog = context.catalog
        return catalog.single, [*catalog.bare, *catalog.paired, *catalog.asked]

    single, others = in_sandbox(story, job)
    assert {template.verb for template in single[:3]} == {"take", "open", "examine"}
    commands = [fill(t, Thing("door"), Thing("key")).command for t in (*single, *others)]
    assert "unlock door with key" in commands and "give key to door" in commands
    assert all(map(is_fair, commands))


def test_a_question_or_a_menu_suggests_its_answers():
    assert answers_to("Are you sure?") == ["yes", "no"]
    assert answers_to("1) Tea\n2) Coffee") == ["1", "2"]
    assert answers_to("Taken.") == []
