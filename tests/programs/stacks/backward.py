"""backward.py CASE: runs a backward pass on the stand-in for PyTorch."""

import sys
import threading

from torch.autograd.graph import _engine_run_backward as backward
from torch.autograd.graph import callers
from witness import issue_work, note, seen

UNKNOWN = [["[caller unknown]", None, None]]


def node():
    issue_work(note(callers[threading.main_thread()]))


def node_without_python():
    backward(0, issue_work)
    seen.append(callers[threading.main_thread()])


def plain():
    for _ in range(3):
        node_without_python()
        backward(0, node)
        backward(1, node)


def nested():
    def checkpoint():
        backward(0, node)
        backward(1, node)
        node()

    backward(0, checkpoint)
    backward(0, checkpoint)


def on_the_calling_thread():
    def parked():
        entered.set()
        done.wait()

    entered, done = threading.Event(), threading.Event()
    other = threading.Thread(target=backward, args=(0, parked))
    other.start()
    entered.wait()
    backward(None, lambda: issue_work(note()))
    done.set()
    other.join()


def while_the_caller_runs_a_hook():
    backward(None, lambda: backward(0, node))


def two_callers():
    def ambiguous():
        barrier.wait()
        issue_work(note(UNKNOWN))
        barrier.wait()

    barrier = threading.Barrier(2)
    other = threading.Thread(target=backward, args=(1, ambiguous))
    other.start()
    backward(0, ambiguous)
    other.join()
    backward(0, node)


def beside_busy_threads():
    def fibonacci(n):
        return n if n < 2 else sum(fibonacci(n - i) for i in (1, 2))

    def spin():
        while not done.is_set():
            fibonacci(10)

    sys.setswitchinterval(1e-4)
    done = threading.Event()
    other = threading.Thread(target=spin)
    other.start()
    for _ in range(50):
        node_without_python()
    done.set()
    other.join()


globals()[sys.argv[1]]()
