"""The verbs of parser games, by kind."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ABBREVIATIONS = {"x": "examine", "l": "look", "i": "inventory", "inv": "inventory", "z": "wait"}

META_VERBS = _words("""
    restart restore save load undo quit q die script transcript unscript noscript recording replay
    help hint hints clue clues walkthrough walkthru instructions info
    solution solve cheat about menu credits
    verbose brief superbrief normal short long notify verify version
    purloin gonear goto abstract tree scope showobj showverb showdict routines messages actions
    timers daemons changes trace random rules relations scenes showme showheap test debug
    glklist ramstat
""")
"""These verbs act on the program and not on the story: files, undo, hints and debugging."""

META_UNLESS_TRANSITIVE = _words("""
    help load save test trace solve change record undo restore restart replay quit verify notify
    brief cheat debug die short long
""")
"""These verbs are ordinary moves when they have an object, as in `undo knot`."""

INTRANSITIVE = _words("look inventory wait restart restore save undo quit script")
"""Each of these verbs is a whole command by itself."""

PLACING = _words("put place insert hang tie")

CHANGING = PLACING | _words("""
    take get pick drop open close unlock lock wear remove light switch eat drink untie give
""")
"""When a reply says that the player did one of these, something has changed."""

COMMON = INTRANSITIVE | _words("""
    examine take get drop open close go put read turn push pull move enter climb attack kill unlock
    give eat wear light search throw tie untie drink remove
""")
"""Nearly every story knows these."""

EVERYDAY = (COMMON | CHANGING) | _words("""
    walk exit leave jump swim follow listen smell touch show hit break cut dig feed ask tell talk
    say use
""")
"""The verbs that a player would try without being told about them."""
