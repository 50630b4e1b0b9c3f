"""What a story's reply to a command means, as far as that is the same in every story."""

import re

from lantern.common import verbs

_NOT_UNDERSTOOD = re.compile(
    r"(?i)(can(no|')t|don't|do not|not) see (any|that|such|[\w ]{1,30} here)|see no such"
    r"|know the word|not a verb|(n't|not) (understand|recogni[sz]e)|only understood"
    r"|need to refer to|multiple (direct |indirect )?objects"
    r"|beg your pardon|which [\w ]*do you mean|(what|whom?) do you want to"
    r"|no verb|noun missing"
    r"|in a way that i|sentence isn't|n't (appear )?here|only do that to something animate"
)
_REFUSAL = re.compile(
    r"(?i)\b(can(no|')t|unable|not able|won't|isn't|aren't|don't have|doesn't|nothing|already"
    r"|no (way|effect|exit|need)|fixed in place|hardly portable|is (closed|locked)|too (heavy|far)"
    r"|would achieve|impossible|not (something|possible|holding))\b"
)
_DONE = re.compile(
    rf"(?i)(you|i) (\w+ly )?({'|'.join(sorted(verbs.CHANGING))}) (?!no\b|nothing)"
    r"|(taken|dropped|opened|closed|unlocked|locked|done)\b|opening .{1,60} reveals"
    r"|.{1,60} (opens|swings open|is now (open|closed|unlocked|locked|on|off))\b"
)
_FROM_A_LIBRARY = re.compile(
    r"(?i)not something you|n't (seem to be )?something you|fixed in place|hardly portable"
    r"|you are unable to\.|nothing (obvious|of interest|special|unexpected|practical|suitable)"
    r"|(feel|smell|hear|taste|see|find|achieve|discover) nothing|violence isn't|dangerous act"
    r"|inedible|(is to be|would) achieve|not wearing (that|it)|n't (usefully|contain things)"
    r"|what a good idea|look ridiculous|n't set (that|\w+) to|lack the dexterity|futile\."
    r"|n't (holding|in anything|got)|(have|open|closed|on|off) already|already (have|open|closed)"
    r"|would care for|less than courteous|keep your (mind|hands)|jump on the spot|not enough water"
    r"|n't feeling especially|singing is abominable|there is no reply|rhetorical question"
    r"|nothing is on sale|n't seem (interested|to work)|you can't (wear|go) that|feeling foolish"
    r"|(has no|isn't notably) (effect|helpful)|can't be serious|valiant attempt|what a concept"
    r"|interesting idea|must (tell me how|be joking)|need to be holding|n't see inside, since"
)
_ABSENT = re.compile(
    r"(?i)(n't|not) see (any|that)|see no such|need to (refer|worry)|know the word"
    r"|(n't|not) (important|available)|only do that to something animate"
)
_OVERLOADED = re.compile(
    r"(?i)too (many|much)|hands are full|\bload\b|carry (any ?)?more|(can't|cannot) carry"
)
_UNFINISHED = re.compile(r"(?i)(what|whom?) do you want to\b")
_ONE_AT_A_TIME = re.compile(r"(?i)multiple objects|which objects|one thing at a time|word \W?all")


def not_understood(reply: str) -> bool:
    """Whether the parser turned the command down, so that no action took place."""
    return bool(_NOT_UNDERSTOOD.search(reply[:160].lstrip().partition("\n")[0]))


def is_refusal(reply: str) -> bool:
    """Whether a short reply says that the command did nothing.

    A reply that begins by saying what was done is not a refusal, whatever follows.
    """
    first = reply.partition("\n")[0]
    refusal = _REFUSAL.search(first) if len(first) < 120 else None
    if refusal and (done := _DONE.match(first)) and done.end() <= refusal.start():
        return False
    return bool(refusal) or not_understood(reply)


def is_from_a_library(reply: str) -> bool:
    """Whether a reply is one that Inform or Infocom gives when the author has written none."""
    first = reply.partition("\n")[0]
    return len(first) < 75 and bool(_FROM_A_LIBRARY.search(first))


def is_absent(reply: str) -> bool:
    """Whether a reply says that the thing named is not there, or does not matter."""
    return bool(_ABSENT.search(reply.partition("\n")[0][:100]))


def is_overloaded(reply: str) -> bool:
    """Whether a reply refuses to pick something up because of what is carried already."""
    return bool(_OVERLOADED.search(reply[:200]))


def is_parser_question(reply: str) -> bool:
    """Whether a reply only asks what was meant, which takes no turn."""
    return len(reply) < 160 and reply.rstrip().endswith("?") and "\n" not in reply.strip()


def asks_for_more(reply: str) -> bool:
    """Whether the parser will take the next line as the rest of this command."""
    return bool(_UNFINISHED.match(reply))


def wants_one_at_a_time(reply: str) -> bool:
    """Whether a reply to "take all" says that the game has no such command."""
    return bool(_ONE_AT_A_TIME.search(reply))
