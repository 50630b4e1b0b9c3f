"""The one kind of error that is shown to a user without a traceback."""


class LanternError(Exception):
    """Something the user can put right. The message names the cause and the cure."""


def describe(problem: Exception) -> str:
    """The message of a `LanternError`. For any other error, the class is named too."""
    return str(problem) if isinstance(problem, LanternError) else repr(problem)
