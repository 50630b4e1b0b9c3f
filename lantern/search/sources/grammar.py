"""Commands that have not been tried yet, made from the story's grammar and the things at hand.

Every command has a cost, which says how unlikely it is to matter (actions/verbs.txt). Only those
under a ceiling are tried. The ceiling rises while they take less than their share of the work, and
falls when they take more, so the likeliest commands are always tried first.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from operator import attrgetter, itemgetter

from lantern.engine.grammar import Slot
from lantern.search.actions.candidates import NOTHING, Candidate, fill, fit, plain
from lantern.search.actions.objects import Thing
from lantern.search.actions.templates import Template, TemplateCatalog
from lantern.search.effects import Tester, is_library_reply
from lantern.search.knowledge import Owner
from lantern.search.planner import Situation
from lantern.search.simulation.positions import is_question, room_of
from lantern.search.sources.repertoire import Repertoire, owner_of

_SHARE = 0.5
_LOWEST, _HIGHEST, _RISE = 2.0, 16.0, 0.125
_AGAIN = 8.0
"""A command that an earlier fresh start has tried costs this much more."""
_HANDICAP = 2.0
"""Each batch lowers each room's ceiling by up to this much, so that batches differ."""
# What these add to the cost of a command:
_PROBE, _ANY_PAIR, _HELD_TARGET = 0.8, 3.3, 1.2
_DROPPING, _ELSEWHERE, _ORDERS, _GROPING = 3.0, 4.0, 4.0, 3.0
_ALIKE = 3
"""An answer that this many things have given to a verb is not any one's own."""
_MOST_ABSENCES = 5
_MOST_ESCAPES, _TRIES_PER_DOOM = 250, 4
_SENSES = ("turn on light", "turn on lights", "feel", "feel around", "listen", "open eyes")
_FUMBLES = ("take {0}", "touch {0}", "turn on {0}", "push {0}", "pull {0}", "open {0}")
_FIXTURES = b"switch light lamp cord floor wall door"
_SETTING_VERBS = ("set", "turn", "type", "dial")
_PATIENCE = 40
"""This many stock replies add 1 to the cost of a listener's topics."""
_BOOKS = re.compile(
    r"book|guide|manual|dictionary|encyclop|index|file|cabinet|catalog|computer|tome"
)
_COST = attrgetter("cost")

_Candidates = Iterator[Candidate]


class Grammar:
    """Each method that yields commands is one way of making them up."""

    def __init__(self, tester: Tester, repertoire: Repertoire, catalog: TemplateCatalog) -> None:
        self._tester, self._repertoire, self._catalog = tester, repertoire, catalog
        self._known, self._sandbox, self._rng = tester.known, tester.sandbox, tester.rng
        self._is_creature = tester.finder.is_creature
        self._ceiling = min(_HIGHEST, self._known.dials.get("ceiling", _LOWEST))
        self._spent, self._start = 0.0, tester.sandbox.work
        self._handicaps: dict[int, float] = {}
        self._start_seed = hash(tester.planner.seed)
        self._checked: set[int] = set()
        self._lessons: dict[int, tuple[tuple[str, ...], int]] = {}
        self._learning = next((t for t in catalog.single if t.verb in ("learn", "memorize")), None)

    def try_at(self, situation: Situation) -> None:
        position, sandbox = situation.node.position, self._sandbox
        if is_question(position.place):
            return
        start, self._at, self._room = sandbox.work, situation, position.spot
        self._things = self._tester.things()
        self._held = [thing for thing in self._things if thing.held]
        self._is_afresh = self._is_freed()
        handicap = self._handicaps.setdefault(self._room, _HANDICAP * self._rng.random())
        top = int(2 * max(_LOWEST, self._ceiling - handicap)) / 2
        if sandbox.is_doomed_at(position):
            self._escape()
        elif self._is_unchecked(self._room, top, len(self._known.topics) // 8, *self._things):
            self._try_all(top)
        self._spent += sandbox.work - start
        is_under = self._spent < _SHARE * (sandbox.work - self._start)
        change = _RISE if is_under else -_RISE
        self._ceiling = min(_HIGHEST, max(_LOWEST, self._ceiling + change))
        self._known.dials["ceiling"] = self._ceiling

    def _try_all(self, top: float) -> None:
        tester, absences = self._tester, Counter[Thing]()
        replies: dict[int, list[Candidate]] = {}
        for candidate in self._untried(top):
            if absences[candidate.target] < _MOST_ABSENCES:
                self._repertoire.try_new(self._at, candidate)
                is_absent = candidate.target.phrase and b"t see" in tester.text[:20]
                absences[candidate.target] = absences[candidate.target] + 1 if is_absent else 0
                replies.setdefault(tester.reply, []).append(candidate)
        reply, alike = max(replies.items(), key=lambda it: len(it[1]), default=(0, []))
        is_most = len(alike) > 0.6 * sum(map(len, replies.values()))
        if (
            is_most
            and len({it.verb for it in alike}) >= 10
            and len({it.target for it in alike}) > 1
        ):
            self._known.blankets.setdefault(self._room, (alike[-1].command, reply))

    def _is_freed(self) -> bool:
        """Whether nearly everything was refused here in the same words, and no longer is.

        So it is for a sleeper who has woken. Everything is then tried afresh.
        """
        command, refusal = self._known.blankets.get(self._room, ("", 0))
        self._sandbox.go(self._at.node.position)
        reply = self._sandbox.type(command) if command else b""
        return (
            bool(command)
            and self._sandbox.signature(reply) != refusal
            and not self._sandbox.rejected(reply)
        )

    def _untried(self, top: float) -> _Candidates:
        yield from self._bare(top)
        yield from self._spells(top)
        if self._room < 0:
            yield from self._in_the_dark(top)
            return
        yield from self._deliveries()
        for thing in self._things:
            self._sandbox.work += 2
            doubt = self._doubt(thing)
            if self._is_unchecked(thing, self._room, top):
                yield from self._singles(thing, top - doubt)
            for tool in self._held:
                if tool is not thing and self._is_unchecked(thing, self._room, tool, top):
                    yield from self._pairs(thing, tool, top - doubt)
            if top > _LOWEST and self._is_unchecked(thing[:2], top, len(self._known.topics) // 4):
                yield from self._topics(thing, top - doubt)
        if self._is_unchecked(self._room, top, len(self._known.topics) // 4):
            for template in self._catalog.spoken:
                yield from self._words_for(template, NOTHING, (top - template.cost - 1.5) / 2)

    def _bare(self, top: float) -> _Candidates:
        room = self._room
        for template in self._due(self._catalog.bare, top - 0.5, "bare", room):
            yield from [] if template.text == "wait" else [plain(template.text)]
        for phrase in [*self._known.quoted.get(abs(room), ())]:
            yield from [plain(phrase)] if self._once(top, phrase, room) else []
        for tool in self._held:
            for template in self._catalog.uses_of(tool.obj):
                if template.verb == "dig" and self._once(top, "dig", room, tool.obj):
                    commands = "dig", template.text.format("ground", tool.phrase)
                    yield from (Candidate(it, template.text, NOTHING, tool) for it in commands)
        if len(self._held) > 1 and self._once(top - _DROPPING, "drop all", room):
            self._sandbox.go(self._at.node.position)
            if (change := self._sandbox.attempt("drop all")) and change.gain > 0:
                self._known.scoring.setdefault(room, {})["drop {0}", ""] = True

    def _in_the_dark(self, top: float) -> _Candidates:
        """What is carried may give light. Other things cannot be seen, so they are guessed."""
        for thing in self._held:
            for template in self._due(
                self._catalog.single, top - 1, "dark", thing.obj, thing.state
            ):
                yield fill(template, thing)
        if self._once(top, "senses", self._room):
            yield from map(plain, _SENSES)
        words = [*self._known.words.get(-self._room, ()), *self._tester.finder.nouns(_FIXTURES)]
        for word in [] if self._known.rooms.get(-self._room) else words:
            if self._once(top - _GROPING, "grope", word, self._room):
                yield from (Candidate(verb.format(word), verb, NOTHING) for verb in _FUMBLES)

    def _spells(self, top: float) -> _Candidates:
        """A verb of the story's own that its text names is tried on everything.

        If it can be learned, it is learned first. If a thing of its name is at hand, as a scroll
        may be, it is tried afresh.
        """
        for key, word in [*self._known.named_verbs.items()]:
            namesakes = self._tester.finder.objects_called(word)
            is_at_hand = any(thing.obj in namesakes for thing in self._things)
            before, lesson = (
                self._lesson(word) if key in self._sandbox.game.grammar.nouns else ((), 0)
            )
            for template in (
                self._catalog.own_verbs.get(key) or [Template(0, word + " {0}")][: len(before)]
            ):
                targets = self._things if "{0}" in template.text else [NOTHING]
                for thing in [] if "{1}" in template.text else targets:
                    subject = owner_of(thing, self._room), is_at_hand, lesson
                    if self._once(top - 1 - thing.held, template.text, *subject):
                        yield fill(template, thing)._replace(before=before)

    def _lesson(self, spell: str) -> tuple[tuple[str, ...], int]:
        """The command that learns a spell here, if the story has one, and its reply's signature."""
        if self._learning is None:
            return (), 0
        key, command = hash((spell, *self._held)), self._learning.text.format(spell)
        if key not in self._lessons:
            self._sandbox.go(self._at.node.position)
            reply = self._sandbox.type(command)
            is_known = not self._sandbox.rejected(reply)
            self._lessons[key] = (
                ((command,), self._sandbox.signature(reply)) if is_known else ((), 0)
            )
        return self._lessons[key]

    def _deliveries(self) -> _Candidates:
        """What has scored here with one thing may score with another."""
        targets = {thing.phrase: thing for thing in self._things}
        for verb, phrase in [*self._known.scoring.get(self._room, ())]:
            for tool in self._held:
                if not self._is_unchecked(verb, self._room, tool):
                    continue
                if verb == "drop {0}":
                    yield Candidate(verb.format(tool.phrase), verb, tool)
                elif "{1}" in verb and phrase in targets:
                    yield Candidate(verb.format(phrase, tool.phrase), verb, targets[phrase], tool)

    def _singles(self, thing: Thing, top: float) -> _Candidates:
        """Each verb on a thing. They cost more for each further state that the thing is seen in."""
        known, owner = self._known, owner_of(thing, self._room)
        key = "single", owner, thing.held, thing.state
        state = hash(("state", *key))
        if state not in known.counts:
            known.counts[state] = known.count("states", owner)
        surcharge = min(5, 1 + known.counts[state] / 2) if known.counts[state] else 0
        due = self._due(self._catalog.single, max(0.9, top), "single", owner)
        if surcharge:
            due += self._due(self._catalog.single, max(0.9, top - surcharge), *key)
        if thing.held:  # what it does may depend on the room
            elsewhere = self._due(self._catalog.single, top - _ELSEWHERE, owner, self._room)
            due += [t for t in elsewhere if not t.text.startswith(("examine", "search", "look"))]
            if self._once(top - _DROPPING, "drop", owner, self._room):
                due += [
                    template for template in self._catalog.single if template.text == "drop {0}"
                ]
        for template in dict.fromkeys(due):
            is_had = thing.held and template.text == "take {0}"
            if not is_had and self._fits(template, thing, 2):
                yield fill(template, thing)

    def _pairs(self, thing: Thing, tool: Thing, top: float) -> _Candidates:
        """A tool's usual use, and then every verb that takes two things."""
        owner = owner_of(thing, self._room)
        self._sandbox.work += 4
        for template in [] if thing.held else self._catalog.uses_of(tool.obj):
            if self._once(top, template.text, tool.obj, owner):
                candidate = fill(template, thing, tool)
                yield (
                    candidate
                    if "{1}" in template.text
                    else candidate._replace(tool=Thing("", tool.obj))
                )
        states = [it.state if self._has_few_states(it) else 0 for it in (thing, tool)]
        top -= _HELD_TARGET if thing.held else -self._is_person(thing)
        key = owner, tool.obj, *states
        for template in self._due(self._catalog.paired, top - _PROBE, "probe", *key):
            if self._fits(template, thing, 1) and self._is_telling(template, owner, tool.obj):
                yield fill(template, thing, tool)
                self._once(0, template.text, *key)
                self._note_pair(template, owner, tool.obj)
        for template in self._due(self._catalog.paired, top - _ANY_PAIR, "pair", *key):
            if self._fits(template, thing, 1) and self._once(top, template.text, *key):
                yield fill(template, thing, tool)

    def _is_telling(self, template: Template, thing: Owner, tool: Owner) -> bool:
        """Whether the thing or the tool is new to this verb, or has an answer of its own to it."""
        for role, owner in enumerate((thing, tool)):
            reply = self._known.counts.get(hash((template.text, role, owner)))
            if len(self._known.evidence.get((template.text, role, reply), ())) < _ALIKE:
                return True
        return False

    def _note_pair(self, template: Template, thing: Owner, tool: Owner) -> None:
        known, reply = self._known, self._tester.reply
        for role, owner in enumerate((thing, tool)):
            key = hash((template.text, role, owner))
            alike = known.witness((template.text, role, reply), owner)
            if key not in known.counts or alike < _ALIKE:
                known.counts[key] = reply

    def _topics(self, thing: Thing, top: float) -> _Candidates:
        """Questions and orders for a person, and words or numbers for a book or a dial."""
        is_person = self._is_person(thing)
        for template in self._catalog.asked:
            if is_person or template.target is not Slot.CREATURE:
                yield from self._words_for(template, thing, top - template.cost)
        if is_person and self._once(top - _ORDERS, "orders", thing.phrase, self._room):
            for order in self._orders():
                yield Candidate(f"{thing.phrase}, {order}", "{0}, {1}", thing)
            yield from map(plain, ("yes", "no"))

    def _words_for(self, template: Template, thing: Thing, top: float) -> _Candidates:
        """Topics cost more with each stock reply. A thing that answers as others do is given up."""
        known, key = self._known, (template.text, owner_of(thing, self._room))
        dull, is_setting = hash(("dull", *key)), template.verb in _SETTING_VERBS
        is_listener = (
            not thing.phrase or template.target is Slot.CREATURE or _BOOKS.search(thing.phrase)
        )
        topics = sorted(known.topics.items(), key=itemgetter(1)) if top >= 0 else []
        self._sandbox.work += 0.3 * len(topics)
        for topic, cost in topics:
            slack = top - cost - known.counts.get(dull, 0) / _PATIENCE
            if slack < 0 or (is_setting and cost >= 1):
                return
            if self._once(slack, *key, topic):
                yield Candidate(template.text.format(thing.phrase, topic), template.text, thing)
                if self._tester.is_stock() or is_library_reply(self._tester.text):
                    alike = known.witness(("answers", self._tester.reply), thing.phrase)
                    is_deaf = not is_listener and (alike > 1 or is_library_reply(self._tester.text))
                    known.counts[dull] = known.counts.get(dull, 0) + (
                        3 * _PATIENCE if is_deaf else 1
                    )

    def _orders(self) -> Iterator[str]:
        """Someone else may manage what the player cannot."""
        yield from ("follow me", *self._known.ways.get(self._room, ()))
        loose = [thing for thing in self._things if not thing.held][:8]
        for thing in loose:
            for table in (self._known.refused, self._known.working):
                commands = table.get(owner_of(thing, self._room), {})
                yield from [command for command in islice(commands, 4) if "," not in command]
            yield from (f"{verb} {thing.phrase}" for verb in ("take", "give me", "push"))

    def _escape(self) -> None:
        """An idle turn would be the last, so look for a command that is survived."""
        sandbox, known, position = self._sandbox, self._known, self._at.node.position
        doom = sandbox.look().partition(b"**")[0].strip()[-40:]
        is_new = not known.count(doom, self._room, len(self._held))
        if not is_new or known.count(doom) >= _TRIES_PER_DOOM:
            return
        templates = sorted((*self._catalog.single, *self._catalog.paired), key=_COST)
        candidates = (
            fill(template, thing, tool)
            for template in templates
            for thing in self._things
            for tool in (
                [NOTHING] if "{1}" not in template.text else [] if thing.held else self._held
            )
        )
        for candidate in islice(candidates, _MOST_ESCAPES):
            sandbox.go(position)
            if not (sandbox.rejected(sandbox.type(candidate.command)) or any(sandbox.ending())):
                self._repertoire.try_new(self._at, candidate)

    # Remembering what has been tried

    def _due(self, templates: Sequence[Template], top: float, *key: object) -> list[Template]:
        """Those of a sorted list that cost no more than `top`, and were not tried for this key."""
        counts, end = self._known.counts, bisect_right(templates, top, key=_COST)
        number, again = hash((key, self._is_afresh)), hash((key, self._is_afresh, self._start_seed))
        done = counts.get(number, 0)
        if not done:
            counts[again] = len(templates)
        if end <= done and top >= _AGAIN:
            number, done = again, counts.get(again, 0)
            end = bisect_right(templates, top - _AGAIN, key=_COST)
        if end > done:
            counts[number] = end
        return list(templates[done:end])

    def _once(self, slack: float, *key: object) -> bool:
        """Whether to try something whose cost is `slack` below the ceiling."""
        number = hash((key, self._is_afresh))
        tried_in = self._known.counts.get(number)
        if slack < (0 if tried_in is None else _AGAIN) or tried_in == self._start_seed:
            return False
        self._known.counts[number] = self._start_seed
        return True

    def _is_unchecked(self, *key: object) -> bool:
        """Whether this batch meets a key for the first time. It saves looking for what is due."""
        size = len(self._checked)
        self._checked.add(hash((key, self._is_afresh)))
        return len(self._checked) > size

    def _doubt(self, thing: Thing) -> float:
        """Scenery that is found in room after room, as the floor is, seldom matters."""
        if thing.obj in self._known.carried or (thing.obj and self._is_person(thing)):
            return 0
        rooms = self._known.witness(("seen in", thing.phrase), room_of(abs(self._room)))
        return 0.9 * (rooms - 1) + (0 if thing.obj else 0.5)

    def _has_few_states(self, thing: Thing) -> bool:
        return self._known.counts.get(hash(("states", owner_of(thing, self._room))), 0) < 4

    def _is_person(self, thing: Thing) -> bool:
        self._sandbox.go(self._at.node.position)
        return not thing.held and self._is_creature(thing)

    def _fits(self, template: Template, thing: Thing, tolerance: float) -> bool:
        self._sandbox.go(self._at.node.position)
        return fit(template, thing, self._is_creature) < tolerance
