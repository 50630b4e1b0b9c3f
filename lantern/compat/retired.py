"""Functions that an earlier release offered, and that Lantern itself no longer uses."""


def things_listed(reply: str) -> list[str]:
    """The names that begin the lines of a reply to "take all"."""
    from lantern.policies.explorer import nouns

    return [name for name, _ in nouns.things_listed(reply)]


def named_commands(text: str) -> list[str]:
    """What the text tells the player to type or say."""
    from lantern.policies.explorer.cues import _ABOUT_THE_PROGRAM, _NAMED_COMMAND

    named = (command.lower() for command in _NAMED_COMMAND.findall(text))
    return [command for command in named if not _ABOUT_THE_PROGRAM.search(command)]
