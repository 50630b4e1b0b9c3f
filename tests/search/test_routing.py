"""From a rambling trail to a short route, and the moves that are left over."""

import re

from lantern.common.game_commands import is_fair
from lantern.engine.story import read_story
from lantern.search.actions.candidates import plain
from lantern.search.exploration.archive import Archive
from lantern.search.exploration.rollout import Rollout
from lantern.search.routing.executor import Executor, _fuse
from lantern.search.routing.minimise import distil
from lantern.search.routing.spare_moves import SpareMoves
from lantern.search.state.knowledge import Knowledge
from lantern.search.state.plans import Stop
from lantern.search.state.progress import SearchProgress


def ramble(context, *commands):
    known, progress = Knowledge(), SearchProgress(100)
    rollout = Rollout(context, known, progress, Archive(context.sandbox, progress))
    rollout.start_from(None)
    for command in commands:
        rollout.look_around()
        assert rollout.play(plain(command), force=True)
    context.sandbox.go(context.sandbox.start)
    return known, tuple(rollout.trail)


def test_a_trail_is_cut_down_to_what_its_reward_needs(in_sandbox, riddle_story):
    def job(context):
        known, trail = ramble(context, "take coin", "north", "east", "jump", "west", "say echo")
        run = distil(Executor(context, known), known, trail, trail[-1].reward)
        return [stop.command for stop in run.trail]

    assert in_sandbox(riddle_story, job) == ["north", "say echo"]


def test_takes_are_fused_only_into_a_command_that_the_agent_will_play():
    def fused(*things):
        return _fuse(tuple(Stop(1, f"take {thing}", 1, fact=1) for thing in things))

    assert fused("shirt", "hat") == "take shirt and hat"
    for thing in ("tie", "light", "drink"):
        assert fused("shirt", thing) is None or is_fair(fused("shirt", thing))


def test_spare_moves_are_understood_harmless_and_stop_short_of_a_loss(in_sandbox, riddle_story):
    def job(context, *commands):
        known, trail = ramble(context, *commands)
        spare = SpareMoves(context, known).after(trail, 20)
        context.sandbox.go(context.sandbox.start)
        replies = []
        for stop in (*trail, *spare):
            replies.append(context.sandbox.rejected(context.sandbox.type(stop.command)))
            end = context.sandbox.keep()
        return len(spare), any(replies), end.score, end.over

    assert in_sandbox(riddle_story, lambda c: job(c, "take coin")) == (20, False, 5, False)
    assert in_sandbox(riddle_story, lambda c: job(c, "take coin", "say doom")) == (
        2,
        False,
        5,
        False,
    )


def test_spare_moves_name_things_as_the_story_shows_them(in_sandbox, games_dir):
    """This story's dictionary has names for its author's use, such as "win2" and "gut3"."""

    def job(context):
        known, trail = ramble(context, "wait")
        return [stop.command for stop in SpareMoves(context, known).after(trail, 40)]

    commands = in_sandbox(read_story(next(games_dir.glob("afflicted.z*"))), job)
    assert "examine notepad" in commands
    assert [command for command in commands if re.search(r"\d", command)] == []
