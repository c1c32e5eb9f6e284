"""The plugin's statuses as exceptions."""


class Error(Exception):
    """Something that neurobatch refused or could not do. `status` is the plugin's nb_status."""

    status = 0


class InvalidError(Error, ValueError):
    """A bad configuration or argument."""

    status = 1


class WrongStateError(Error, RuntimeError):
    """A call on a batch or frame that is closed, or that a forked child has inherited; a read of a replaced store."""

    status = 2


class NoMemoryError(Error, MemoryError):
    """Past `memory_limit`, or out of memory."""

    status = 3


class DeviceError(Error, RuntimeError):
    """The device is missing or has failed."""

    status = 4


class CompilerError(Error, RuntimeError):
    """cc or NVRTC is missing or has failed."""

    status = 5


class FileError(Error, OSError):
    """A file cannot be opened."""

    status = 6


class WrongVersionError(Error, ValueError):
    """An unknown version of a configuration, a checkpoint or the ABI."""

    status = 7


class UnknownNameError(InvalidError, KeyError):
    """No array has this name."""

    __str__ = Exception.__str__  # KeyError would put the message in quotes


class NeurobatchWarning(UserWarning):
    """A doubt about a configuration or a result."""


_BY_STATUS = {kind.status: kind for kind in Error.__subclasses__()}


def error_for(status: int, message: str) -> Error:
    return _BY_STATUS.get(status, Error)(message)
