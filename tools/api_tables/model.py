"""The contents of a table. src/base/signature.h and src/agent/arguments/table.h explain them."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from functools import cache
from typing import Mapping

POINTER_SIZE = 8


class Kind(Enum):
    UNSIGNED, SIGNED, REAL, ADDRESS, KERNEL, ENUM, FLAGS = range(7)
    STRUCT, UNION, POINTER, ARRAY, LIST, PROPERTIES, TEXT, BYTES = range(7, 15)


class Passing(Enum):
    IN, OUT, IN_OUT, OUT_ALWAYS, RETURNED = range(5)


@dataclass(frozen=True)
class Reference:
    offset: int
    size: int
    hops: int


@dataclass(frozen=True)
class Member:
    name: str
    value: int
    type: Type | None = None
    passing: Passing = Passing.IN


@dataclass(eq=False)
class Type:
    """Use make(). Only a type that leads back to itself is built directly, and filled in later."""

    kind: Kind
    size: int = 0
    element: Type | None = None
    members: tuple[Member, ...] = ()
    lengths: tuple[Reference, ...] = ()
    counts_bytes: bool = False
    tag: Reference | None = None


@dataclass(frozen=True)
class Function:
    name: str
    parameters: Type | None


@dataclass
class Api:
    functions: dict[int, Function]
    # An enum that starts with success.
    results: Type
    is_indirect: bool = False
    # More C for the two files, such as wrappers.
    header: str = ""
    source: str = ""


@cache
def make(kind: Kind, size: int = 0, element: Type | None = None, members: tuple[Member, ...] = (),
         lengths: tuple[Reference, ...] = (), counts_bytes: bool = False,
         tag: Reference | None = None) -> Type:
    """Equal types are one object, and so one row of the table."""
    return Type(kind, size, element, members, lengths, counts_bytes, tag)


ADDRESS = make(Kind.ADDRESS, POINTER_SIZE)
KERNEL = make(Kind.KERNEL, POINTER_SIZE)


def pointer(element: Type) -> Type:
    return make(Kind.POINTER, POINTER_SIZE, element)


STRING = pointer(make(Kind.TEXT))


def signed(value: int, size: int) -> int:
    """As the agent reads an enum, a tag or a key of `size` bytes."""
    half = 1 << (8 * size - 1)
    return (value + half) % (2 * half) - half


def constants(kind: Kind, size: int, values: Mapping[str, int]) -> Type:
    """An enum or flags. Of several names for one value the first is kept."""
    names: dict[int, str] = {}
    for name, value in values.items():
        unsigned = value % (1 << 8 * size)
        names.setdefault(signed(unsigned, size if kind is Kind.ENUM else 8), name)
    return make(kind, size, members=tuple(Member(name, value) for value, name in names.items()))


def hexadecimal(size: int) -> Type:
    return make(Kind.FLAGS, size)


def choice(tag: Reference, cases: Mapping[int, Type], otherwise: Type) -> Type:
    """A value whose type another value selects."""
    members = tuple(Member("", signed(key, tag.size), case) for key, case in cases.items())
    return make(Kind.UNION, otherwise.size, otherwise, members, tag=tag)
