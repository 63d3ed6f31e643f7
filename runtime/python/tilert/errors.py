"""The exceptions, and which of them each of the runtime's statuses raises."""

import warnings

REFUSED, FAULT, BAD_CACHE = 1, 2, 9  # of tilert_status


class Error(Exception):
    """A failure that the runtime reported."""


class RefusedError(Error, ValueError):
    """The arguments do not fit the kernel, and it did not run."""


class FaultError(Error):
    """A kernel faulted, and its results are unspecified."""


class CompileError(Error):
    """tilec refused a source."""


def raise_failure(status: int, message: bytes) -> None:
    text = message.decode(errors="replace")
    if status != BAD_CACHE:
        raise {REFUSED: RefusedError, FAULT: FaultError}.get(status, Error)(text)
    warnings.warn(text, RuntimeWarning, stacklevel=2)
