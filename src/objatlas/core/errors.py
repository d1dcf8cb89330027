"""Errors whose message is meant for the user: it names the cause and the remedy."""


class ObjatlasError(Exception):
    """Something that the user can put right."""


class UsageError(ObjatlasError, ValueError):
    """An option has a value that can never work."""


class UnreadableImageError(ObjatlasError):
    """One file is not a usable picture. A run skips it, with this message as the reason."""


class NotFoundError(ObjatlasError):
    """The atlas was asked for something that the project does not hold."""
