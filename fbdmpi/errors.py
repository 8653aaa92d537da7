"""The errors that users are meant to read."""


class InputError(Exception):
    """Bad input. The message names the file, the place and the cure; the command exits with status 2."""
