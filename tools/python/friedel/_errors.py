"""Exceptions, with the command's messages, and warnings."""

from collections.abc import Iterable


class Error(Exception):
    """The base of Friedel's errors."""


class NoResultError(Error):
    """Valid input that gave no result: blank images, no lattice."""


class UsageError(Error, ValueError):
    """A wrong option, or an array that cannot be used."""


class FileError(Error, OSError):
    """A file that cannot be read or written."""


class GpuError(Error, RuntimeError):
    """The GPU failed, or was demanded where there is none."""


class DataWarning(UserWarning):
    """Something that was repaired, assumed or found suspect. The codes are those of PREFIX.json."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


def as_warnings(pairs: Iterable[tuple[str, str]]) -> list[DataWarning]:
    return [DataWarning(code, message) for code, message in pairs]


# Tracebacks and pickles then use the public names.
for _type in (Error, NoResultError, UsageError, FileError, GpuError, DataWarning):
    _type.__module__ = "friedel"
