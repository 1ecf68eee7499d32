"""Errors that are shown to the user, by a page, the API, a command or a job."""


class UserError(Exception):
    """A request cannot be carried out. The message is shown to the user, and must not contain note text."""

    status_code = 400


class ConflictError(UserError):
    """A request conflicts with the current state, which has usually changed since the user last loaded it."""

    status_code = 409
