"""Regions belong to a thread, and work is charged to those that are open when it is launched.

A coroutine or a generator lends its thread to others whenever it is suspended. So as a decorator
of one, a region is open only while the body runs, once for each time that it is resumed.
"""

from __future__ import annotations

import functools
import inspect
import threading
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any, TypeVar, cast

from . import _agent

Function = TypeVar("Function", bound=Callable[..., Any])

NOT_NESTED = (
    "regions ended out of order, so some have the wrong work; do not await or yield inside "
    "`with kernpath.region()`, but decorate the function with it"
)


class Thread(threading.local):
    def __init__(self) -> None:
        self.open_regions: list[region] = []


thread = Thread()


class region:
    """A named span of a thread's time, as a context manager or a decorator.

    It does nothing unless the program is being recorded. One region may be entered again, from
    inside itself or from several threads.
    """

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError(
                f'region() takes a name, as in @kernpath.region("step"), not {type(name).__name__}'
            )
        self.name = name

    def __enter__(self) -> None:
        if agent := _agent.find():
            thread.open_regions.append(self)
            agent.region_push(self.name.replace("\0", "\\x00").encode(errors="backslashreplace"))

    def __exit__(self, *exception: object) -> None:
        if agent := _agent.find():
            regions = thread.open_regions
            if regions and regions[-1] is self:
                regions.pop()
            else:
                _agent.say_once(NOT_NESTED)
                if self not in regions:
                    return
                regions.remove(self)
            agent.region_pop()

    def __call__(self, function: Function) -> Function:
        if inspect.iscoroutinefunction(function):
            wrapper = wrap_coroutine(self.name, function)
        elif inspect.isasyncgenfunction(function):
            wrapper = wrap_async_generator(self.name, function)
        elif inspect.isgeneratorfunction(function):
            wrapper = wrap_generator(self.name, function)
        else:
            wrapper = wrap_function(self.name, function)
        return cast(Function, functools.update_wrapper(wrapper, function))


class Resumed(Generator[Any, Any, Any]):
    """Stands for a generator or an awaitable, and resumes it inside a region."""

    def __init__(self, name: str, suspended: Any) -> None:
        self.inside = region(name)
        self.suspended = suspended

    def send(self, value: Any) -> Any:
        with self.inside:
            return self.suspended.send(value)

    def throw(self, *exception: Any) -> Any:
        with self.inside:
            return self.suspended.throw(*exception)

    def close(self) -> None:
        with self.inside:
            self.suspended.close()

    def __await__(self) -> Resumed:
        return self


def wrap_function(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def in_region(*arguments: Any, **keywords: Any) -> Any:
        # torch.compile follows only a context manager that it has seen being made.
        with region(name):
            return function(*arguments, **keywords)

    return in_region


def wrap_generator(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def in_region(*arguments: Any, **keywords: Any) -> Generator[Any, Any, Any]:
        return (yield from Resumed(name, function(*arguments, **keywords)))

    return in_region


def wrap_coroutine(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    async def in_region(*arguments: Any, **keywords: Any) -> Any:
        return await Resumed(name, function(*arguments, **keywords))

    return in_region


def wrap_async_generator(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    async def in_region(*arguments: Any, **keywords: Any) -> AsyncGenerator[Any, Any]:
        generator = function(*arguments, **keywords)
        step = generator.asend(None)
        while True:
            try:
                item = await Resumed(name, step)
            except StopAsyncIteration:
                return
            try:
                step = generator.asend((yield item))
            except BaseException as exception:
                step = generator.athrow(exception)

    return in_region
