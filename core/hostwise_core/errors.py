"""Errors that a user can act on. The command prints their text, without a traceback."""


class HostwiseError(Exception):
    """Something outside the input went wrong, such as a broker that does not answer."""

    exit_status = 1


class InputError(HostwiseError):
    """A setting, job file, seed or argument is wrong."""

    exit_status = 2


class NotFoundError(InputError):
    """There is no such job, file or rule."""


class ConflictError(InputError):
    """The job is not in a state that allows this."""


class OutputError(HostwiseError):
    """A disk or object store refused a read or write. Nothing is lost, and the same call may be tried again."""


class FileLostError(OutputError):
    """An output file was deleted or cut short while it was being written."""
