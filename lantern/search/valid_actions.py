"""The commands that change the world here: one for each distinct effect."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from lantern.engine import replies
from lantern.search.calibration import sift
from lantern.search.candidates import Candidate, all_candidates, answers_to, plain, quotations
from lantern.search.facts import cell_of
from lantern.search.findings import Finding, Findings
from lantern.search.kit import Kit, kit_for
from lantern.search.sandbox import ROOM_BITS, Change

if TYPE_CHECKING:
    from lantern.engine.game import Game

_CEILING, _WORK = 6.9, 1_500_000
_HARMLESS_CEILING = 1.9
_HARMLESS = ("take", "open", "search", "move", "look", "turn", "switch", "examine", "read")
_KEYS = ["", "yes", "no", "y", "n", "1", "2", "3", "4"]


def valid_actions(game: "Game", harmless_only: bool = False) -> Findings:
    """Try the likeliest commands, in a fork, until a fixed amount of work is done."""
    kit = kit_for(game)
    before = kit.simulated
    found, partial_list = kit.run(partial(_find, kit, harmless_only)) or ([], True)
    return Findings(tuple(found), partial_list, kit.simulated - before)


def _find(kit: Kit, harmless_only: bool) -> tuple[list[Finding], bool]:
    sandbox = kit.sandbox
    candidates = _candidates(kit, harmless_only)
    found: list[Finding] = []
    tried = 0
    for candidate in candidates:
        if sandbox.work > _WORK:
            break
        tried += 1
        if change := sandbox.attempt(candidate.command):
            facts = sift(sandbox, change.facts, candidate.verb, candidate.target.phrase)
            found.append(_describe(kit, candidate.command, change._replace(facts=facts)))
    distinct: dict[tuple[object, ...], Finding] = {}
    for finding in found:
        facts = [fact for fact in finding.facts if cell_of(fact) not in kit.lore.noise]
        if (
            facts
            or finding.gain
            or finding.place != sandbox.here.place
            or finding.died
            or finding.over
        ):
            effect = (finding.place, finding.gain, finding.died, finding.over, *facts)
            distinct.setdefault(effect, replace(finding, facts=tuple(facts)))
    return list(distinct.values()), tried < len(candidates)


def _candidates(kit: Kit, harmless_only: bool) -> list[Candidate]:
    sandbox, surveyor = kit.sandbox, kit.surveyor
    if sandbox.here.place > ROOM_BITS:
        return [] if harmless_only else [plain(key) for key in _KEYS]
    latest = sandbox.game.turn.text
    words = surveyor.nouns(sandbox.look() + b"\n" + latest.encode("latin-1"))
    things = surveyor.survey(words)
    ceiling = _HARMLESS_CEILING if harmless_only else _CEILING
    costed = list(all_candidates(kit.book, things, surveyor.is_creature, ceiling))
    if harmless_only:
        costed = [pair for pair in costed if pair[1].command.startswith(_HARMLESS)]
    else:
        costed += [(2.0, plain(phrase)) for phrase in (*answers_to(latest), *quotations(latest))]
    return [candidate for _, candidate in sorted(costed, key=lambda pair: pair[0])]


def _describe(kit: Kit, command: str, change: Change) -> Finding:
    sandbox = kit.sandbox
    text = replies.readable(sandbox.text)
    gained, lost, destroyed = sandbox.handling(change.facts)
    moved = change.place & ROOM_BITS != sandbox.here.place & ROOM_BITS
    dark = sandbox.position().dark if moved or sandbox.here.dark else False
    return Finding(
        command, text, change.place, moved, dark, change.gain, change.died, change.over,
        len(gained), len(lost), len(destroyed), tuple(change.facts),
    )  # fmt: skip
