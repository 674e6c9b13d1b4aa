"""What a call raises and warns of."""


class InputError(ValueError):
    """Bad input or bad usage, with the message that the command prints."""

    __module__ = "tileplan"


class UncostedWarning(UserWarning):
    """A network has products that the totals leave out."""

    __module__ = "tileplan"
