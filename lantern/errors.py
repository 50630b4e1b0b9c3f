"""The one kind of error that is shown to a user without a traceback."""


class LanternError(Exception):
    """Something the user can put right. The message names the cause and the cure."""
