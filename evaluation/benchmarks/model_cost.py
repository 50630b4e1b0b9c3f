"""Model calls and prompt tokens per move, for each policy that uses a model.

    pip install 'tokenizers<1'
    python -m evaluation.benchmarks.model_cost --game zork1

A scripted model gives well-formed replies that repeat the explorer's moves, so each policy sees
the same game. The figures are the cost of a policy's design, and say nothing of its skill.
"""

import argparse
import asyncio
import json
from collections.abc import Callable
from importlib import import_module

from huggingface_hub import hf_hub_download

from lantern.agent.connect import connect
from lantern.agent.records import Step
from lantern.errors import LanternError
from lantern.llm.model import Prompt, Reply
from lantern.policies import layered, react_prompts, two_phase
from lantern.run import Run
from lantern.settings import Settings, load_settings

POLICIES = ("react", "two-phase", "layered", "bayes")


class Follower:
    """A model that always wants the next of `commands`, and writes notes of ordinary length."""

    name = "scripted"

    def __init__(self, commands: list[str]) -> None:
        self.commands = commands

    async def complete(self, prompt: Prompt, seed: int) -> Reply:
        action, ahead, words = self.commands[0], self.commands[:5], prompt.user.split()
        note = " ".join(words[-20:-8])
        if "TOOL:" in prompt.system:
            return Reply(text=f"TOOL: play_action\nARGS: {action}")
        replies = {
            react_prompts.SUMMARISER: " ".join(words[-50:]),
            two_phase.CHOOSE: f"PROMISING_ACTIONS: {json.dumps(ahead)}\nCHOSEN_ACTION: {action}",
            two_phase.DIGEST: f"OUTCOME_SUMMARY: {note}\nSUCCESS: yes\nKEY_INFO: {note}",
            layered.EXTRACTOR: json.dumps({"exits": [], "objects": []}),
            layered.PROPOSER: "\n".join(ahead),
            layered.PLAYER: json.dumps({"action": action}),
        }
        return Reply(text=replies.get(prompt.system, "1"))  # bayes asks for a number


async def steps_of(settings: Settings, policy: str, moves: int, commands: list[str]) -> list[Step]:
    uncapped = {"llm_max_calls": None, "llm_max_tokens": None}
    settings = settings.model_copy(update={"agent_policy": policy, **uncapped})
    model = Follower(list(commands)) if commands else None
    steps = []
    async with connect(settings) as client:
        async for event in Run(client, settings, model=model, max_moves=moves).events():
            if isinstance(event, Step):
                steps.append(event)
                if model and event.move:
                    model.commands.pop(0)
    return steps


async def measure(settings: Settings, moves: int, count: Callable[[str], int]) -> None:
    explored = await steps_of(settings, "explorer", moves, [])
    commands = [step.move.action for step in explored if step.move]
    print("| Policy | Moves | Calls per move | Prompt tokens per move | Largest prompt |")
    print("|---|---|---|---|---|")
    for policy in POLICIES:
        steps = await steps_of(settings, policy, len(commands), commands)
        played = sum(step.move is not None for step in steps)
        prompts = [call.prompt for step in steps for call in step.model_calls]
        tokens = [count(prompt.system) + count(prompt.user) for prompt in prompts]
        print(
            f"| `{policy}` | {played} | {len(tokens) / played:.2f} "
            f"| {sum(tokens) / played:,.0f} | {max(tokens, default=0):,} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--game", help="default: the bundled story")
    parser.add_argument("--moves", type=int, default=100)
    parser.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    arguments = parser.parse_args()
    try:
        tokenizers = import_module("tokenizers")
    except ImportError:
        parser.error("counting tokens needs `pip install 'tokenizers<1'`")
    file = hf_hub_download(arguments.tokenizer, "tokenizer.json")
    tokenizer = tokenizers.Tokenizer.from_file(file)
    try:
        settings = load_settings(game=arguments.game, lookahead="peek")
        asyncio.run(measure(settings, arguments.moves, lambda text: len(tokenizer.encode(text))))
    except LanternError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
