"""Turns C types into a table's. An API's rules correct what C's types alone would give.

By default a parameter that points to a constant is an input, any other pointer to a complete type
is an output, and `const char *` is a string. A pointer in a struct is not followed, and a union
shows as bytes.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field as default
from typing import Callable, Iterable, Mapping, Sequence

from clang.cindex import CursorKind, TypeKind  # type: ignore[import]

from .headers import CType, Headers, enumerators, names_of, pointee_of
from .model import (ADDRESS, STRING, Kind, Member, Passing, Reference, Type, constants, make,
                    pointer, signed)

CHARACTERS = (TypeKind.CHAR_S, TypeKind.CHAR_U)
SIGNED = (TypeKind.CHAR_S, TypeKind.SCHAR, TypeKind.SHORT, TypeKind.INT, TypeKind.LONG,
          TypeKind.LONGLONG)
UNSIGNED = (TypeKind.BOOL, TypeKind.CHAR_U, TypeKind.UCHAR, TypeKind.USHORT, TypeKind.UINT,
            TypeKind.ULONG, TypeKind.ULONGLONG)


@dataclass
class Field:
    """A parameter or a member."""

    # The function's name or the struct's.
    owner: str
    name: str
    ctype: CType
    offset: int
    # 1 where the structure of parameters holds a pointer to the argument.
    hops: int = 0
    siblings: dict[str, Field] = default(default_factory=dict)

    def sibling(self, pattern: str) -> Field | None:
        """The one that the earliest of the pattern's alternatives matches."""
        return next((field for part in pattern.split("|") for name, field in self.siblings.items()
                     if re.fullmatch(part, name)), None)

    def reference(self) -> Reference:
        """To this field's number, or to the number that it points to."""
        pointee = pointee_of(self.ctype)
        if pointee is not None:
            return Reference(self.offset, pointee.get_size(), self.hops + 1)
        return Reference(self.offset, self.ctype.get_size(), self.hops)


def fields_of(owner: str, record: CType) -> list[Field]:
    """An anonymous member is named "union"."""
    return [Field(owner, cursor.spelling if cursor.spelling.isidentifier() else "union",
                  cursor.type, cursor.get_field_offsetof() // 8)
            for cursor in record.get_canonical().get_fields() if not cursor.is_bitfield()]


# Gives a field's type, or None to leave it to the next rule.
Action = Callable[["Rules", Field], Type | None]
HIDDEN = Type(Kind.BYTES)


class Rules:
    """Patterns match "owner.field" as a whole, and the first that matches wins."""

    def __init__(self, headers: Headers, actions: Sequence[tuple[str, Action]] = (),
                 passings: Sequence[tuple[str, Passing]] = (),
                 named: Mapping[str, Type] | None = None):
        """`named` gives the type for a typedef or a tag, wherever it is used."""
        self.headers = headers
        self.actions = [(re.compile(pattern), action) for pattern, action in actions]
        self.passings = [(re.compile(pattern), passing) for pattern, passing in passings]
        self.named = dict(named or {})
        self.known: dict[str, Type] = {}

    def parameters(self, fields: Sequence[Field], returned: Type | None = None) -> Type:
        members = []
        for field, type in self._with_types(fields, self._parameter_type):
            passing = self._passing(field) if type.kind is Kind.POINTER else Passing.IN
            members.append(Member(field.name, field.offset, type, passing))
        if returned:
            members.append(Member("return", 0, returned, Passing.RETURNED))
        return make(Kind.STRUCT, members=tuple(members))

    def convert(self, ctype: CType, name: str = "") -> Type:
        """`name` is for the rules of a struct that has none of its own."""
        key = ctype.spelling
        if key not in self.known:
            names = names_of(ctype)
            given = next((self.named[name] for name in names if name in self.named), None)
            self.known[key] = given or self._convert(ctype, name)
        return self.known[key]

    def member_type(self, field: Field) -> Type:
        return self.convert(field.ctype, f"{field.owner}.{field.name}")

    def _with_types(self, fields: Sequence[Field],
                    usual: Callable[[Field], Type]) -> Iterable[tuple[Field, Type]]:
        siblings = {field.name: field for field in fields}
        for field in fields:
            field.siblings = siblings
            path = f"{field.owner}.{field.name}"
            answers = (action(self, field) for pattern, action in self.actions
                       if pattern.fullmatch(path))
            type = next(filter(None, answers), None) or usual(field)
            if type is not HIDDEN:
                yield field, type

    def _passing(self, field: Field) -> Passing:
        for pattern, passing in self.passings:
            if pattern.fullmatch(f"{field.owner}.{field.name}"):
                return passing
        is_constant = field.ctype.get_canonical().get_pointee().is_const_qualified()
        return Passing.IN if is_constant else Passing.OUT

    def _parameter_type(self, field: Field) -> Type:
        pointee = pointee_of(field.ctype)
        if pointee is None or pointee.get_canonical().kind in CHARACTERS:
            return self.convert(field.ctype)
        return pointer(self.convert(pointee))

    def _convert(self, ctype: CType, name: str) -> Type:
        canonical = ctype.get_canonical()
        kind, size = canonical.kind, canonical.get_size()
        if kind in SIGNED or kind in UNSIGNED:
            return make(Kind.SIGNED if kind in SIGNED else Kind.UNSIGNED, size)
        if kind in (TypeKind.FLOAT, TypeKind.DOUBLE):
            return make(Kind.REAL, size)
        if kind == TypeKind.ENUM:
            return constants(Kind.ENUM, size, enumerators(canonical))
        if kind == TypeKind.POINTER:
            pointee = canonical.get_pointee()
            is_string = pointee.kind in CHARACTERS and pointee.is_const_qualified()
            return STRING if is_string else ADDRESS
        if kind == TypeKind.CONSTANTARRAY:
            return self._array(ctype if ctype.kind == kind else canonical, name)
        if canonical.get_declaration().kind == CursorKind.STRUCT_DECL:
            fields = fields_of(next(reversed(names_of(ctype)), name), canonical)
            members = [Member(field.name, field.offset, type)
                       for field, type in self._with_types(fields, self.member_type)]
            return make(Kind.STRUCT, size, members=tuple(members))
        return make(Kind.BYTES, size) if size > 0 else HIDDEN

    def _array(self, array: CType, name: str) -> Type:
        kind = array.element_type.get_canonical().kind
        if kind in CHARACTERS or kind == TypeKind.UCHAR:
            return make(Kind.TEXT if kind in CHARACTERS else Kind.BYTES, array.get_size())
        return make(Kind.ARRAY, array.get_size(), self.convert(array.element_type, name))


def always(type: Type) -> Action:
    return lambda rules, field: type


def _behind(field: Field, type: Type) -> Type:
    return pointer(type) if field.ctype.get_canonical().kind == TypeKind.POINTER else type


def _lengths(field: Field, patterns: Sequence[str]) -> tuple[Reference, ...] | None:
    found = [field.sibling(pattern) for pattern in patterns]
    return tuple(length.reference() for length in found if length) if all(found) else None


def array(*lengths: str, count: int = 0, element: Type | None = None) -> Action:
    """A pointer to elements: the least of `count` and the values of the siblings `lengths`."""
    def action(rules: Rules, field: Field) -> Type | None:
        references, pointee = _lengths(field, lengths), pointee_of(field.ctype)
        if references is None or pointee is None:
            return None
        item = element or rules.convert(pointee)
        return pointer(make(Kind.ARRAY, count * item.size, item, lengths=references))
    return action


def sized(kind: Kind, *lengths: str, size: int = 0) -> Action:
    """A text or bytes, in place or behind a pointer."""
    def action(rules: Rules, field: Field) -> Type | None:
        references = _lengths(field, lengths)
        if references is None:
            return None
        in_place = field.ctype.get_canonical().kind == TypeKind.CONSTANTARRAY
        return _behind(field, make(kind, field.ctype.get_size() if in_place else size,
                                   lengths=references))
    return action


def named_values(kind: Kind, pattern: str) -> Action:
    """An enum or flags of the constants that match, in place or behind a pointer."""
    def action(rules: Rules, field: Field) -> Type:
        values = rules.headers.matching(pattern)
        return _behind(field, constants(kind, field.reference().size, values))
    return action


def flags(pattern: str) -> Action:
    return named_values(Kind.FLAGS, pattern)


def tagged(tag: str, choose: Callable[[str, Sequence[str]], str | None]) -> Action:
    """A union whose member `choose` picks from the name of the sibling enum's value."""
    def action(rules: Rules, field: Field) -> Type | None:
        selector, pointee = field.sibling(tag), pointee_of(field.ctype)
        union = (field.ctype if pointee is None else pointee).get_canonical()
        if not selector or union.get_declaration().kind != CursorKind.UNION_DECL:
            return None
        cases = {case.name: case for case in fields_of(f"{field.owner}.{field.name}", union)}
        reference, members = selector.reference(), []
        for name, value in enumerators(selector.ctype).items():
            if chosen := choose(name, list(cases)):
                members.append(Member(chosen, signed(value, reference.size),
                                      rules.member_type(cases[chosen])))
        size = union.get_size()
        return _behind(field, make(Kind.UNION, size, make(Kind.BYTES, size), tuple(members),
                                   tag=reference))
    return action
