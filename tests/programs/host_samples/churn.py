"""Threads whose frames, code objects and states come and go as fast as Python can make them.

A line's comment names the functions of this file that it may be seen calling.
"""

import gc
import threading
import time

from witness import issue_work

SECONDS = 0.1
TEMPLATE = "def made_{0}():\n{1}    return sum(range(300))\n"


def numbers():
    yield from range(50)


def descend(depth):
    if depth:
        descend(depth - 1)  # descend


def fail():
    raise KeyError


def generate():
    for _ in numbers():  # numbers
        pass


def recurse():
    descend(150)  # descend


def throw():
    try:
        fail()  # fail
    except KeyError:
        pass


def make_code():
    for number in range(1, 9):
        scope = {}
        exec(compile(TEMPLATE.format(number, "\n" * number), f"made_{number}.py", "exec"), scope)
        scope.pop(f"made_{number}")()


def repeat(action):
    end = time.thread_time() + SECONDS
    while time.thread_time() < end:
        issue_work(0)
        pause_end = time.thread_time() + 0.003
        while time.thread_time() < pause_end:
            action()  # generate recurse throw make_code


def end_soon():
    issue_work(0)
    recurse()  # recurse


def outlive():
    issue_work(0)
    while True:
        recurse()  # recurse


def main():
    gc.disable()
    repeat(generate)  # repeat
    repeat(recurse)  # repeat
    repeat(throw)  # repeat
    repeat(make_code)  # repeat
    for _ in range(20):
        threads = [threading.Thread(target=end_soon), threading.Thread(target=end_soon)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    # It is still being sampled while the interpreter shuts down.
    threading.Thread(target=outlive, daemon=True).start()
    time.sleep(0.02)


main()  # main
