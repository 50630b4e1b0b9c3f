"""Tells a game command from the other things that a model puts in its place.

A story may know any verb, so this lists what a command is not: markup, a placeholder, a remark,
or an order to the agent. Whether a command is fair play is for the agent's rules to say.
"""

import re

_ROUTE = re.compile(
    r"(?:follow|accept|continue|resume)[ _](?:with |on |along )?"
    r"(?:the |this |that )?(?:route|leg)s?\b"
    r"|(?:follow|accept|continue|resume|play|take|use)[ _](?:the |this |that |those )?"
    r"(?:rehearsed|suggested|planned|verified|offered)[ _](?:route|leg|plan|path|commands|moves)\b"
)
_MARKUP = re.compile(r"[{}\[\]<>|`\\]|^\W*\w+_\w|\w\(|[a-z]\"? ?(?:=|: )|://|\*\*")
_PLACEHOLDER = re.compile(
    r"(?:none|null|nil|undefined|n/a|tbd|todo)\b.*|nothing|unknown|empty|nan|true|false|string"
    r"|not applicable|final answer\b.*|do nothing|no[ -]?op|thought|observation|args|tool|json"
    r"|no (?:further |more |valid )?(?:action|command|move|tool)s?\b.*"
    r"|(?:(?:insert|your|the|a|an|next|game|chosen|one|some) )*(?:action|command)s?(?: here| \d+)?"
    r"|(?:play|peek) action\b.*|.*\bvalid actions|add knowledge\b.*|finish study"
    r"|(?:use|call) (?:the )?(?:memory|inventory|status|map|findings|experiment) tool\b.*"
    r"|note|explanation|reasoning|error|unclear|(?:not |un)(?:sure|certain)\b.*"
    r"|to be (?:determined|decided)|(?:continue|keep) exploring\b.*"
    r"|a?wait(?:ing)? (?:for )?(?:the |your |further )?(?:user|observation|input|instructions)\b.*"
)
_REMARK = re.compile(
    r"(?:i|we|you|it|that|there|here|let)'(?:ll|m|d|ve|re|s)\b"
    r"|(?:i|we|you) (?:will|am|need|want|think|must|can|cannot|can't|don't|do|have|choose|see"
    r"|suggest|recommend|decide|apologi[sz]e|hope)\b"
    r"|let (?:me|us) (?!(?:in|out|go|pass)$)"
    r"|(?:sure|certainly|of course|unfortunately|however|good luck|hope this)\b"
    r"|(?:sorry|okay|ok|first|next|now|finally|alternatively)[,!] "
    r"|(?:as an?|based on|since|because|maybe|perhaps|if|these) |(?:this|that|it) (?:will|\w+s) \w"
    r"|to \w+ (?:the|a|an) "
)
_SENTENCE = re.compile(
    r"^(?:the|an?|my|this|that|it|there|here|nothing|none) (?:.* )?(?:is|are|was|has|looks) "
    r"| (?:is|are) (?:the|a|an|not) | (?:should|would|could|might|seems|because) "
)
_SPEECH = re.compile(
    r"(?:say|ask|tell|answer|shout|yell|whisper|type|write|who|what|where|why|how|when)\b|[\w ]+, "
)


def as_command(text: str) -> str:
    """The text if it may be a game command, or else nothing."""
    line = " ".join(text.lower().split()).rstrip(".!")
    unquoted = re.sub(r'(?<= )"[^"]*"', "x", line)
    is_command = (
        re.match(r"""["'#$]?[^\W_]|-\d""", line)
        and not _MARKUP.search(unquoted)
        and not _ROUTE.match(line)
        and not _PLACEHOLDER.fullmatch(line)
        and not is_remark(line)
        and (_SPEECH.match(line) or not _SENTENCE.search(unquoted))
    )
    return text.strip() if is_command else ""


def is_remark(line: str) -> bool:
    """Whether the line opens as a sentence to the reader does: "I will...", "Sure, ..."."""
    return bool(_REMARK.match(line.strip().lower()))
