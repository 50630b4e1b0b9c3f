"""The commands that are known to work, and those that were refused in words of their own."""

import re
from heapq import nlargest
from operator import itemgetter

from lantern.search.actions.candidates import NOTHING, Candidate
from lantern.search.actions.objects import Thing
from lantern.search.effects import Tester, is_library_reply
from lantern.search.knowledge import Action, Owner
from lantern.search.planner import Situation
from lantern.search.simulation.positions import is_question

_RETRIES = 10
"""The most refusals that one expansion retries."""
_LEAST_URGENCY, _NEW_ROOM, _NOTHING_NEW, _HALF_LIFE = 0.3, 8, 0.15, 4
_WHIM = 0.03
"""The chance of trying a working command that this fresh start has chosen to leave out."""
_EN_ROUTE = 0.3
"""The chance of trying, just after a walk, what could as well have been done before it."""
_BASIC = ("take {0}", "open {0}", "enter {0}")
_USEFUL = ("take", "open", "unlock", "turn on", "switch on", "light", "learn")
_INFORMING = ("examine", "read", "ask", "tell", "look", "consult", "search", "listen", "smell")
_CONDITION = re.compile(
    rb"\b(first|yet|until|unless|while|without|before|needs?|have to|must|reach|locked|too)\b"
)


def owner_of(thing: Thing, room: int) -> Owner:
    return thing.obj or (thing.phrase, room)


class Repertoire:
    """Tries what has worked on the things at hand, and a few refusals drawn by their promise."""

    def __init__(self, tester: Tester) -> None:
        self._tester, self._known, self._rng = tester, tester.known, tester.rng
        self._met: dict[tuple[str, int], int] = {}

    def try_at(self, situation: Situation) -> None:
        position = situation.node.position
        if is_question(position.place):
            return
        things = {owner_of(it, position.spot): it for it in (NOTHING, *self._tester.things())}
        for owner, thing in things.items():
            for action in [*self._known.working.get(owner, {}).values()]:
                if action.candidate.tool.obj in things or not action.candidate.tool.obj:
                    self._repeat(situation, action, thing)
        if not self._tester.sandbox.is_doomed_at(position):
            self._retry(situation, things)

    def try_new(self, at: Situation, candidate: Candidate) -> Situation | None:
        """Try a command, and file it if it works or if its refusal is worth a retry."""
        tester, known, command = self._tester, self._known, candidate.command
        owner = owner_of(candidate.target, at.spot)
        if action := known.working.get(owner, {}).get(command):
            return self._try_elsewhere(at, action)
        result = tester.attempt(at, candidate)
        is_stock = result is None and tester.is_stock()
        if is_stock and not (candidate.verb in _BASIC or self._is_named(candidate)):
            return None
        if result:
            self._promote(at, owner, candidate, result)
        elif not (tester.sandbox.rejected(tester.text) or is_library_reply(tester.text)):
            action = Action(candidate, self._promise(candidate, is_stock), tester.reply)
            known.refused.setdefault(owner, {}).setdefault(command, action)
            known.count(command, at.node.position.spot)
        return result

    def _promise(self, candidate: Candidate, is_stock: bool) -> float:
        """How likely the latest refusal is to be a puzzle, and not a joke."""
        text = self._tester.text.lstrip()
        if is_stock or candidate.verb.startswith(_INFORMING) or text.startswith(b"(first taking"):
            weight = 0.15
        else:
            weight = 3 if candidate.verb in _BASIC or _CONDITION.search(text[:200]) else 0.7
        if candidate.target.phrase or self._is_named(candidate):
            return weight
        # A command that names nothing, and is refused in room after room, is probably a joke.
        return weight / (1 + self._known.count("refused", candidate.command) ** 2)

    def _try_elsewhere(self, at: Situation, action: Action) -> Situation | None:
        """A command that is known to work is filed again for a room where it does more."""
        tester, candidate = self._tester, action.candidate
        tester.sandbox.go(at.node.position)
        change = tester.sandbox.attempt(candidate.command)
        reply = tester.sandbox.signature(tester.sandbox.text)
        is_as_usual = reply == action.reply or reply in self._known.stock
        if not candidate.before and (change is None or (is_as_usual and change.gain <= 0)):
            return None
        result = tester.attempt(at, candidate)
        if result and (result.node.position.rewards or not tester.is_loss):
            in_room = candidate._replace(
                tool=candidate.tool if candidate.tool.obj else candidate.target
            )
            self._promote(at, owner_of(NOTHING, at.spot), in_room, result)
        return result

    def _repeat(self, at: Situation, action: Action, thing: Thing) -> None:
        candidate, odds, random = action.candidate, self._known.odds, self._rng.random
        if thing.held and candidate.verb == "take {0}":
            return
        is_left_out = (
            action.weight < 1 and self._tester.planner.draw(candidate.command) > action.weight
        )
        if is_left_out and random() > _WHIM:
            return
        is_portable = thing.held and (candidate.tool.held or not candidate.tool.phrase)
        if is_portable and at.has_walked and at.spot > 0 and random() > _EN_ROUTE:
            return
        key = hash((candidate.command, thing.state, thing.held))
        successes, tries = odds.get(key, (1, 1))
        if random() * min(tries, 16 * successes) < 2 * successes:
            odds[key] = successes + bool(self._tester.attempt(at, candidate)), tries + 1

    def _retry(self, at: Situation, things: dict[Owner, Thing]) -> None:
        tester, known, random = self._tester, self._known, self._rng.random
        room, facts, due = at.node.position.spot, at.facts.every, []
        for owner in things:
            refusals = known.refused.get(owner, {})
            tester.sandbox.work += len(refusals) * 0.6
            for command, (candidate, weight, _, failures) in refusals.items():
                tiredness = 1 if tester.brings_news else 1 + failures / _HALF_LIFE
                urgency = weight / (tiredness * (random() + 1e-9))
                if urgency * _NEW_ROOM < _LEAST_URGENCY:
                    continue
                if hash((command, room)) not in known.counts:
                    urgency *= _NEW_ROOM
                elif not facts & ~self._met.get((command, room), 0):
                    urgency *= _NOTHING_NEW
                tool = candidate.tool.obj
                if urgency >= _LEAST_URGENCY and (not tool or tool in things):
                    due.append((urgency, owner, command))
        for _, owner, command in nlargest(_RETRIES, due, key=itemgetter(0)):
            known.count(command, room)
            self._met[command, room] = facts | self._met.get((command, room), 0)
            candidate, weight, reply, failures = known.refused[owner].pop(command)
            if result := tester.attempt(at, candidate):
                self._promote(at, owner, candidate, result)
            elif tester.reply != reply and not tester.is_stock():
                known.refused[owner][command] = Action(
                    candidate, weight, tester.reply, failures // 2
                )
            elif reply not in known.stock or candidate.verb in _BASIC or self._is_named(candidate):
                weight = min(weight, 0.3) if reply in known.stock else weight
                known.refused[owner][command] = Action(candidate, weight, reply, failures + 1)

    def _promote(
        self, at: Situation, owner: Owner, candidate: Candidate, result: Situation
    ) -> None:
        """File a command that has worked, unless another already stands for its effect."""
        tester, known, position = self._tester, self._known, result.node.position
        known.refused.get(owner, {}).pop(candidate.command, None)
        if known.effects.setdefault(tester.effect, candidate.command) != candidate.command:
            if not tester.is_stock():
                action = Action(candidate, 0.1, tester.reply, _HALF_LIFE)
                known.refused.setdefault(owner, {})[candidate.command] = action
            return
        if position.rewards:
            scoring = known.scoring.setdefault(at.node.position.place, {})
            scoring[candidate.verb, candidate.target.phrase] = True
            weight = 1.0
        elif position.over or tester.is_loss:
            weight = 0.02 if position.over else 0.15
        else:
            weight = 0.4 if tester.is_stock() and not candidate.verb.startswith(_USEFUL) else 1
        known.working.setdefault(owner, {})[candidate.command] = Action(
            candidate, weight, tester.reply
        )

    def _is_named(self, candidate: Candidate) -> bool:
        """Whether its verb is one of the story's own, which the text has used."""
        named = self._known.named_verbs
        return self._tester.sandbox.story.key(candidate.verb.partition(" ")[0]) in named
