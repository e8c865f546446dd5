"""regions.py SCENE: issues one fill inside each region, and prints what the program could see."""

import asyncio
import ctypes
import inspect
import os
import pickle
import sys
import threading

import kernpath

library = ctypes.CDLL(os.environ["WORK_LIBRARY"])


def work():
    library.issue_work(0)


@kernpath.region("descend")
def descend(depth):
    """Its own text."""
    work()
    return descend(depth - 1) + 1 if depth else 0


def nesting():
    with kernpath.region("outer"):
        print(descend(1), descend.__doc__, inspect.signature(descend))
        try:
            with kernpath.region("failing"):
                work()
                raise KeyError("passes through")
        except KeyError as error:
            print(error)
        thread = threading.Thread(target=pickle.loads(pickle.dumps(descend)), args=[0])
        thread.start()
        thread.join()
    work()


def names():
    for name in ("größe", "a\0b", "\udcff", '"<b>\n'):
        with kernpath.region(name):
            work()


def windows():
    work()
    for _ in range(2):
        kernpath.start()
        with kernpath.region("inside"):
            work()
            kernpath.sample()
        kernpath.stop()
        work()


@kernpath.region("produce")
def produce():
    try:
        work()
        print((yield 1))
    except KeyError:
        yield "caught"
    finally:
        work()


def generators():
    first, second = produce(), produce()
    print(inspect.isgeneratorfunction(produce), next(first), next(second))
    work()
    print(first.throw(KeyError()))
    first.close()
    try:
        second.send("sent")
    except StopIteration:
        print("ended")


async def take_turns(count):
    for _ in range(count):
        work()
        await asyncio.sleep(0)
    return count


@kernpath.region("stream")
async def stream():
    try:
        print((yield await take_turns(2)))
        yield "more"
    finally:
        await take_turns(1)


async def read_streams():
    items = [item async for item in stream()]
    unfinished = stream()
    items += [await unfinished.asend(None), await unfinished.asend("sent")]
    work()
    await unfinished.aclose()
    return items


def coroutines():
    async def main():
        a, b = (kernpath.region(name)(take_turns) for name in "ab")
        print(inspect.iscoroutinefunction(a), inspect.isasyncgenfunction(stream))
        print(await asyncio.gather(a(3), b(5), read_streams()))
        cancelled = asyncio.ensure_future(kernpath.region("cancelled")(asyncio.sleep)(1000))
        await asyncio.sleep(0)
        cancelled.cancel()
        await asyncio.wait([cancelled])
        print(cancelled.cancelled())

    asyncio.run(main())


def interleaved():
    async def wrong(name):
        with kernpath.region(name):
            await take_turns(1)

    async def main():
        await asyncio.gather(*map(wrong, "abc"))
        with kernpath.region("later"):
            work()

    asyncio.run(main())


globals()[sys.argv[1]]()
