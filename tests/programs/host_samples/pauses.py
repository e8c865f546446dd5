"""pauses.py SCENE: a Python program that pauses between its GPU calls."""

import sys
import threading
import time

from witness import issue_work


def batches():
    while True:
        time.sleep(0.005)  # the loader waits
        yield


def compute(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def train():
    loader = batches()
    for _ in range(40):
        issue_work(0)
        next(loader)  # loads
        issue_work(0)
        compute(0.005)  # computes


def hang():
    lock = threading.Lock()
    lock.acquire()
    issue_work(0)
    lock.acquire()  # hangs


def bystander():
    thread = threading.Thread(target=time.sleep, args=(0.3,))
    thread.start()
    issue_work(0)
    thread.join()


globals()[sys.argv[1]]()
