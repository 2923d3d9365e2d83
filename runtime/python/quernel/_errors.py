"""The exceptions. Where Python has one of the same meaning, ours is that too."""


class Error(Exception):
    """Anything that quernel refuses or fails at. The model is still usable."""


class InvalidArgumentError(Error, ValueError):
    """An argument or an option is wrong."""


class ContextFullError(Error, ValueError):
    """The tokens do not fit in the context."""


class ModelNotFoundError(Error, FileNotFoundError):
    """There is no such file, folder or hub repository."""


class AccessError(Error, OSError):
    """A file could not be read or written, or a download failed."""


class BadModelError(Error):
    """The file is damaged, or is no model."""


class UnsupportedError(Error):
    """The model cannot do what was asked, or needs what quernel lacks."""


class OutOfMemoryError(Error, MemoryError):
    """Memory could not be reserved."""


_BY_KIND: dict[str, type[Error]] = {
    "invalid": InvalidArgumentError,
    "context_full": ContextFullError,
    "not_found": ModelNotFoundError,
    "io": AccessError,
    "network": AccessError,
    "bad_model": BadModelError,
    "unsupported": UnsupportedError,
    "out_of_memory": OutOfMemoryError,
}

for _class in (Error, *_BY_KIND.values()):
    _class.__module__ = "quernel"


def make(kind: str, message: str) -> Error:
    return _BY_KIND.get(kind, Error)(message)
