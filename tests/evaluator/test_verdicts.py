"""What the referee says of a Lantern that breaks off, or whose tool plays inside the server."""

import shutil

import pytest

from lantern import Settings
from lantern.evaluator import plan
from lantern.evaluator.submissions import from_folder
from lantern.evaluator.summary import summarise
from lantern.evaluator.trial import run_trial
from lantern.settings import PROJECT_DIR
from tests.evaluator.entrants import FIVE_POINTS

pytestmark = pytest.mark.slow

# Lantern's own agent, with a policy that makes the given calls and then does as `then` says.
AGENT = """
from lantern.policies import table
from lantern import Decision, LanternError
from lantern.common.graded_files import agent_module
from lantern.policies.explorer import Explorer

class Scripted(Explorer):
    calls = {calls!r}

    async def decide(self, turn):
        if not self.calls:
            {then}
        tool, arguments = self.calls.pop(0)
        return Decision(thought="Why not?", tool=tool, arguments=arguments, by="script")

    def report(self):
        return {report!r}

table.POLICIES["explorer"] = table.Entry(Scripted, model="never", rehearses=False)
StudentAgent = agent_module().StudentAgent
"""
TOOL = """
@mcp.tool
async def walk(commands: list[str]) -> str:
    return await host.use(lambda game: [game.play(command) for command in commands][-1].text)

if __name__ =="""
PLAYS = [("play_action", {"action": action}) for action in FIVE_POINTS]


@pytest.fixture
def trial_of(tmp_path, story, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(PROJECT_DIR))

    def trial_of(calls, then="pass", report=None, moves=6):
        agent = AGENT.format(calls=calls, then=then, report=report or {})
        (tmp_path / "agent.py").write_text(agent)
        server = shutil.copy(PROJECT_DIR / "mcp_server.py", tmp_path / "mcp_server.py")
        server.write_text(server.read_text().replace("\nif __name__ ==", TOOL))
        settings = Settings()
        entered = plan.enter(from_folder(tmp_path), settings, plan.Variants(lookahead=["none"]))
        (job,) = plan.plan(entered, [story], [1], settings, max_steps=moves)
        return run_trial(job, settings, lambda: False).trial

    return trial_of


@pytest.mark.parametrize(
    ("script", "outcome", "cause"),
    [
        ({"then": "raise LanternError('Out of ideas.')"}, "broke_off", "Out of ideas."),
        ({"then": "self.calls = [('inventory', {})]"}, "broke_off", "It stalled"),
        (
            {"report": {"rehearsal": {"failures": ["a", "b"]}}, "moves": 4},
            "search_failed",
            "The search failed 2 times",
        ),
    ],
)
def test_a_run_that_failed_has_its_score_so_far_and_is_in_no_mean(trial_of, script, outcome, cause):
    trial = trial_of(PLAYS, **script)
    assert (trial.outcome, trial.measured.score, trial.claim.score) == (outcome, 5, 5)
    assert trial.error.startswith(cause)
    (row,) = summarise([trial]).rows
    assert (row.score, row.failed, row.read_code) == (None, 1, "no")


def test_moves_that_a_tool_plays_are_replayed_from_the_trace_up_to_the_budget(trial_of):
    trial = trial_of([PLAYS[0], ("walk", {"commands": [*FIVE_POINTS[1:], "east"]})], moves=4)
    assert [move.action for move in trial.measured.transcript[1:]] == FIVE_POINTS
    assert (trial.outcome, trial.measured.score) == ("finished", 5)
    (flag,) = trial.flags
    assert flag.kind == "unseen_moves"
    assert flag.detail.startswith("3 of the 4 moves in its trace did not come by play_action")
