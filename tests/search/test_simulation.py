"""The sandbox: what a command changed, and going back."""

from lantern.search.simulation.delta_tables import Index, Table, Tables
from lantern.search.simulation.memory_diff import holds


def test_a_change_is_told_from_a_turn_in_which_nothing_happens(in_sandbox, riddle_story):
    def job(context):
        sandbox = context.sandbox
        changes = {c: sandbox.attempt(c) for c in ("jump", "frob", "take coin", "north", "west")}
        sandbox.type("take coin")
        taken, start = sandbox.keep(), sandbox.start
        facts = changes["take coin"].facts
        truths = [all(holds(f, at.snapshot.ram) for f in facts) for at in (start, taken)]
        return changes, start.place, truths

    changes, place, truths = in_sandbox(riddle_story, job)
    assert changes["jump"] is changes["frob"] is None
    assert (changes["take coin"].gain, changes["take coin"].place) == (5, place)
    assert changes["north"].place != place
    assert changes["west"].died and changes["west"].over
    assert truths == [False, True]


def test_a_reply_is_known_whichever_thing_it_names(in_sandbox, story):
    def job(context):
        sandbox = context.sandbox
        sandbox.type("north")
        sandbox.keep()
        said = [sandbox.type(c) for c in ("take herring", "take lantern", "frob", "jump")]
        return [*map(sandbox.signature, said)], [*map(sandbox.rejected, said)]

    signatures, rejected = in_sandbox(story, job)
    assert signatures[0] == signatures[1] != signatures[3]
    assert rejected == [True, True, True, False]


def test_a_forks_news_is_all_that_its_parent_needs():
    class Counts(Tables):
        def __init__(self):
            self.best, self.rows = Table(max), Index()

    parent, fork = Counts(), Counts()
    parent.best.put("a", 5)
    fork.best.put("a", 3)
    fork.rows.put("room", "north", 1)
    parent.absorb(fork.take_news())
    assert (parent.best, parent.rows, fork.take_news()) == ({"a": 5}, {"room": {"north": 1}}, {})
