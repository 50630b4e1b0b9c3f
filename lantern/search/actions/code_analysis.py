"""What the branches of a story's code ask about: which actions, things, variables and words.

Calls are followed to find more questions. What a branch prints, changes or scores is not read.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from lantern.engine.grammar import Grammar
from lantern.engine.routines import CALLS, Instruction, Op, global_of, read_routines
from lantern.engine.zmachine import ZMachine

_INFORM_SWITCH = ~249
"""Where Inform puts the action before it runs an object's routine."""
_SMALL = 12
"""A constant up to this is more likely a count than an object."""
_MOST_CALLERS, _MOST_SHARERS = 8, 10
"""A routine that more routines call, or more objects share, says nothing about any of them."""
_TESTS = frozenset(
    {Op.EQUAL, Op.LESS, Op.GREATER, Op.INSIDE, Op.HAS, Op.PROPERTY, Op.ZERO, Op.CHILD, Op.PARENT}
)


@dataclass
class Clause:
    """A stretch of a routine, from one test of the action to the next."""

    actions: set[int] = field(default_factory=set)
    named: set[int] = field(default_factory=set)
    """Objects that something is compared with, as in "if the tool is the key"."""
    tested: set[int] = field(default_factory=set)
    """Objects, and global variables as `~number`, whose state it asks about."""
    words: list[tuple[str, ...]] = field(default_factory=list)
    """Words that it listens for, synonyms together."""
    calls: set[int] = field(default_factory=set)


def read_clauses(story: ZMachine, grammar: Grammar) -> Iterator[tuple[int, Clause]]:
    """Each clause, after the object whose routine it is in, or 0."""
    routines = read_routines(story)
    owned = [
        (obj, address)
        for obj in story.objects
        for data in story.all_properties(obj).values()
        for address in map(story.word, data[: len(data) - 1 : 2])
        if address in routines
    ]
    splitter = _Splitter(story, _action_variables(story, routines, (at for _, at in owned)))
    clauses = {address: splitter.split(code) for address, code in routines.items()}
    callers = Counter(a for row in clauses.values() for a in {a for c in row for a in c.calls})
    reached: set[int] = set()

    def follow(address: int, outer: Clause, depth: int) -> Iterator[Clause]:
        """A routine's clauses, and its helpers', each with what was asked on the way to it."""
        reached.add(address)
        opening = clauses[address][0]
        for own in clauses[address]:
            clause = Clause(
                own.actions or outer.actions,
                own.named | outer.named,
                own.tested | opening.tested | outer.tested,
                own.words,
            )
            yield clause
            for helper in sorted(own.calls) if depth else ():
                if helper in clauses and callers[helper] <= _MOST_CALLERS:
                    yield from follow(helper, clause, depth - 1)

    sharers = Counter(address for _, address in owned)
    reached.update(sharers)
    for obj, address in (pair for pair in owned if sharers[pair[1]] <= _MOST_SHARERS):
        yield from ((obj, clause) for clause in follow(address, Clause(), 2))
    for action, address in enumerate(_action_table(story, grammar, routines)):
        yield from ((0, clause) for clause in follow(address, Clause({action}), 0))
    for address in sorted(clauses.keys() - reached):  # Inform 7's rules belong to no object
        yield from ((0, clause) for clause in follow(address, Clause(), 0))


def _action_variables(
    story: ZMachine, routines: dict[int, list[Instruction]], owned: Iterable[int]
) -> set[int]:
    """The variable that objects' routines compare most often, and those that are copied to it."""
    firsts = (args[0] for at in owned for op, args in routines[at] if op == Op.EQUAL)
    compared = Counter(operand for operand in firsts if global_of(operand) is not None)
    switch = (
        _INFORM_SWITCH
        if story.from_inform_6
        else max(compared, key=compared.__getitem__, default=~0)
    )
    stores = (args for code in routines.values() for op, args in code if op == Op.STORE)
    sources = {args[1] for args in stores if ~args[0] == switch}
    return {operand for operand in (switch, *sources) if global_of(operand) is not None}


def _action_table(
    story: ZMachine, grammar: Grammar, routines: dict[int, list[Instruction]]
) -> list[int]:
    """Each action's own routine: the first long enough row of routines after the grammar."""
    count = 1 + max((line.action for line in grammar.lines), default=0)
    for start in range(story.static, story.word(0x04)) if count > 1 else ():
        row = range(start, start + 2 * count, 2)
        if all(story.word(at) in routines for at in row):
            return [story.word(at) for at in row]
    return []


class _Splitter:
    """Cuts routines into clauses."""

    def __init__(self, story: ZMachine, action_variables: set[int]) -> None:
        self._objects, self._dictionary = story.objects, story.dictionary
        self._action_variables = action_variables

    def split(self, code: list[Instruction]) -> list[Clause]:
        """The first clause is what comes before any test of the action."""
        clauses, holders, since = [Clause()], set(self._action_variables), 2
        for index, (op, operands) in enumerate(code):
            since += 1
            if op == Op.STORE and ~operands[0] not in self._action_variables:
                is_copy = operands[1] in self._action_variables
                (holders.add if is_copy else holders.discard)(~operands[0])
            if op == Op.EQUAL and operands[0] in holders:
                if since > 1:  # and not one more of a list of actions
                    clauses.append(Clause())
                    if index and code[index - 1].op == Op.EQUAL:  # "if the thing is x and ..."
                        self._note(clauses[-1], *code[index - 1])
                clauses[-1].actions.update(action for action in operands[1:] if action >= 0)
                since = 0
            else:
                self._note(clauses[-1], op, operands)
        return clauses

    def _note(self, clause: Clause, op: int, operands: list[int]) -> None:
        if op in CALLS and operands:
            clause.calls.add(operands[0])
            clause.tested.update(self._among(operands[1:2], _SMALL))
        elif op == Op.EQUAL:
            clause.named.update(self._among(operands, _SMALL))
            words = tuple(self._dictionary[at][0] for at in operands if at in self._dictionary)
            clause.words += [words] if words else []
        elif op in _TESTS and op not in (Op.LESS, Op.GREATER):
            clause.tested.update(self._among(operands[: 2 if op == Op.INSIDE else 1], 0))
        if op in _TESTS or op == Op.STORE:  # Inform copies what a `switch` is about
            variables = map(global_of, operands)
            clause.tested.update(~number for number in variables if number is not None)

    def _among(self, operands: list[int], floor: int) -> Iterator[int]:
        return (value for value in operands if value > floor and value in self._objects)
