"""Each skill has a story in tests/data/skills that the search wins with it, and not without it."""

import shutil
import subprocess
from functools import partial

import pytest

from lantern.engine.process import Engine
from lantern.engine.story import read_story
from lantern.search import jobs
from lantern.search.results import Request
from lantern.search.skills import SKILLS
from lantern.settings import PROJECT_DIR
from tests.search.test_study_tools import experiment, try_each, with_tools

SOURCES = PROJECT_DIR / "tests/data/skills"
LIBRARY = "/usr/share/inform6/library"
pytestmark = pytest.mark.slow


@pytest.fixture
def compiled(tmp_path):
    if not shutil.which("inform6"):
        pytest.skip("needs inform6-compiler and inform6-library")

    def compile_(name):
        flags = ["-v5", "-~S", "-~D", f"+include_path={LIBRARY}"]
        command = ["inform6", *flags, SOURCES / f"{name}.inf", tmp_path / f"{name}.z5"]
        subprocess.run(command, check=True, capture_output=True)
        return read_story(tmp_path / f"{name}.z5")

    return compile_


def points(story, off=(), read_code=False):
    """The score after playing the route, and the most that there is."""
    request = Request(30, 0.03, 0, frozenset(), read_code=read_code, skills_off=frozenset(off))
    with Engine(story) as engine:
        for point in engine.run(partial(jobs.rehearse, request)).route:
            engine.play(point.command)
        return engine.turn.score, engine.max_score


@pytest.mark.parametrize("skill", [s.name for s in SKILLS if s.name not in ("ideas", "code")])
def test_a_skills_story_is_won_only_with_it(compiled, skill):
    story = compiled(skill)
    score, most = points(story)
    assert score == most > points(story, off=[skill])[0]


def test_the_code_names_the_verbs_that_no_other_skill_tries(compiled):
    assert points(compiled("things"), off=["things"], read_code=True) == (3, 3)


def test_a_last_chance_an_unnamed_tool_and_a_reward_that_may_be_had_anywhere(compiled):
    with Engine(compiled("hazards")) as engine:
        found = engine.run(partial(jobs.rehearse, Request(30, 0.03, 0, frozenset())))
    assert (found.route[-1].score, found.left_out) == (1 + 2 + 4, ())


def test_a_short_cut_is_kept_for_where_nothing_else_will_do(compiled, tmp_path):
    compiled("short_cut")

    async def job(tools):
        await try_each(tools, "rub ring", "take key")
        return await experiment(tools, "drop key", room="Hall", carrying=["key"])

    done = with_tools(job, game=str(tmp_path / "short_cut.z5"))
    assert (done.problem, done.trials[0].move.text) == ("", "Dropped.")


def test_a_stated_maximum_of_0_does_not_end_the_search(compiled):
    assert points(compiled("no_maximum")) == (1, None)
