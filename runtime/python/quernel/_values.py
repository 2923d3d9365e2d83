"""From Python's values to those of the native module, and back."""

from __future__ import annotations

import json
import operator
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import TYPE_CHECKING, SupportsIndex

from ._errors import InvalidArgumentError

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray

    Floats = NDArray[numpy.float32]


def to_json(options: Mapping[str, object]) -> str:
    try:
        text = json.dumps(options, ensure_ascii=False, allow_nan=False, default=_plain)
        text.encode()
    except (ValueError, RecursionError) as error:
        raise InvalidArgumentError(f"an argument cannot be used: {error}") from None
    return text


def _plain(value: object) -> object:
    """What `json` does not know: numpy's numbers, and other kinds of mapping and sequence."""
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable) and not isinstance(value, (bytes, bytearray)):
        return list(value)
    raise TypeError(f"an option or a message cannot hold a {type(value).__name__}")


def to_ids(ids: Iterable[SupportsIndex]) -> list[int]:
    numbers = [operator.index(number) for number in ids]
    for number in numbers:
        if not 0 <= number < 2**32:
            raise InvalidArgumentError(f"the token id {number} is out of range")
    return numbers


def to_texts(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str):
        raise TypeError("texts must be a list of strings, and not one string")
    return list(texts)


def to_array(floats: bytearray, *shape: int) -> Floats:
    # Importing numpy takes longer than loading a small model, so a chat does not pay for it.
    import numpy

    return numpy.frombuffer(floats, numpy.float32).reshape(shape)
