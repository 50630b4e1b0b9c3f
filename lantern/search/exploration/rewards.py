"""Knowing a reward again when it is earned in other words, or in another place."""

import zlib
from collections.abc import Sequence

from lantern.search.simulation.reply_classifier import first_line
from lantern.search.simulation.sandbox import Sandbox
from lantern.search.state.knowledge import Knowledge
from lantern.search.state.plans import Reward, Stop

_SHORTEST_REMARK = 25


def identify_reward(
    sandbox: Sandbox, known: Knowledge, stop: Stop, facts: list[int], trail: Sequence[Stop]
) -> Reward:
    """The reward of the latest attempt: a known one, if it has the same command, thing or reply.

    Two that one line of play has both earned are distinct, however alike they look.
    """
    marks: list[object] = [stop.reward]
    if not stop.moves:
        gained, lost, _ = sandbox.handling(facts)
        marks += [(stop.gain, stop.place, stop.command)] * (" " in stop.command)
        marks += [(stop.gain, *gained)] * bool(gained and not lost)
        if len(remark := first_line(sandbox.text)) >= _SHORTEST_REMARK:
            marks.append((stop.gain, "said", zlib.crc32(remark), *lost))
    earned = {earlier.reward: earlier for earlier in trail if earlier.gain > 0}
    alike = (known.rewards[mark] for mark in marks if mark in known.rewards)
    reward = next((each for each in alike if each not in earned), stop.reward)
    if reward in earned:  # so the earlier one was taken for this, and is its own from now on
        own = earned[reward]._replace(known_as=None).reward
        known.rewards.put(own, own)
    for mark in marks[reward != stop.reward :]:
        known.rewards.put(mark, reward)
    return reward
