"""Issues work from every kind of Python frame."""

import asyncio
import ctypes
import random
import threading

from witness import call_back, issue_work, library, note


def plain():
    issue_work(note())
    issue_work(note())


def recurse(depth):
    return recurse(depth - 1) if depth else issue_work(note())


def inner_generator():
    yield issue_work(note())
    try:
        yield
    except KeyError:
        yield issue_work(note())


def outer_generator():
    yield from inner_generator()


async def coroutine():
    await asyncio.sleep(0)
    issue_work(note())


class Layer:
    def __init__(self):
        issue_work(note())

    def __call__(self):
        return [issue_work(note()) for _ in range(2)]

    @property
    def größe(self):
        return issue_work(note())


def 计算():
    issue_work(note())


def holding_the_gil():
    ctypes.PyDLL(library._name).issue_work(note())


class Text(str):
    pass


def run_made_code(source, name, file):
    """The code is freed on return, and the next is likely to get its address."""
    names = {"issue_work": issue_work, "note": note}
    exec(compile(source, file, "exec"), names)
    function = names.pop(name)
    function.__code__ = function.__code__.replace(co_filename=file)
    function()


def made_code():
    for i in range(40):
        name = "made_%d" % (i % 4)
        gap = "\n" * (i % 5)
        source = "def %s():\n%s    issue_work(note())\n" % (name, gap)
        run_made_code(source, name, "<made %d>" % (i % 2))
    for file in ("/tmp/é.py", "/数据/𐍈.py", Text("subclass.py")):
        run_made_code("def f(): issue_work(note())", "f", file)


def odd_line_tables():
    """Long jumps in lines, forwards and backwards, and long stretches on one line."""
    rng = random.Random(1)
    source = "def f():\n"
    for _ in range(30):
        gap = "\n" * rng.choice([0, 1, 2, 3, 127, 128, 300, 5000])
        padding = "x = abs(1); " * rng.choice([0, 1, 60])
        source += "%s    for _ in [issue_work(note())]:\n" % gap
        source += "%s        %sissue_work(note())\n" % (gap, padding)
        source += "    while issue_work(note()) is None:\n%s        pass\n" % gap
    run_made_code(source, "f", "<lines>")


issue_work.restype = ctypes.c_bool
plain()
recurse(60)
generator = outer_generator()
next(generator), next(generator), generator.throw(KeyError())
asyncio.run(coroutine())
# Often enough for the interpreter to specialize the calls.
for _ in range(40):
    layer = Layer()
    layer(), layer.größe
计算()
sorted([1], key=lambda _: issue_work(note()))
call_back(lambda: call_back(plain))
holding_the_gil()
made_code()
odd_line_tables()
threads = [threading.Thread(target=recurse, args=(depth,)) for depth in range(3)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
