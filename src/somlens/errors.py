"""The one error that users are meant to see."""


class InputError(ValueError):
    """Data, a file or a setting cannot be used. The message is one line: the place, the cause and the way out."""
