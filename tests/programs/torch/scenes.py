"""scenes.py LIBRARY: what --torch must follow, each in a function. Prints results to compare."""

import importlib
import multiprocessing
import sys
import threading

import torch
from torch.profiler import record_function
from torch.utils.checkpoint import checkpoint

from on_device import OnDevice, load_device
from witness import issue_work


def parameter(*shape):
    return OnDevice(torch.rand(*shape)).requires_grad_()


class Double(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x + x

    @staticmethod
    def backward(context, gradient):
        return gradient * 2  # custom backward


def model():
    weight, bias = parameter(3, 5), parameter(5)
    x = torch.addmm(bias, parameter(2, 3), weight)  # addmm
    x = torch.tanh(x)  # tanh
    x = Double.apply(x)  # custom
    return x.sum(), weight  # sum


def plain():
    loss, weight = model()
    with record_function("learn"):
        loss.backward()
    print(weight.grad.held)


def on_the_calling_thread():
    with torch.autograd.set_multithreading_enabled(False):
        model()[0].backward()


def from_two_threads():
    """Both new threads number their nodes from 0."""
    losses = []

    def sine():
        losses.append(parameter(2).sin().sum())  # sin

    def cosine():
        losses.append(parameter(2).cos().sum())  # cos

    for forward in (sine, cosine):
        thread = threading.Thread(target=forward)
        thread.start()
        thread.join()
    torch.autograd.backward(losses)


def recomputed(x):
    return x.exp()  # exp


def checkpointed():
    x = checkpoint(recomputed, parameter(2), use_reentrant=True, preserve_rng_state=False)
    x.sum().backward()


def shapes():
    for length in range(1, 21):
        OnDevice(torch.ones(length)).neg()
    OnDevice(torch.ones(1, 2, 1, 2, 1, 3)).abs()
    OnDevice(torch.ones(())).sign()
    OnDevice(torch.ones(2)).clamp(min=OnDevice(torch.ones(1)))


def failing():
    try:
        OnDevice(torch.ones(2)) + OnDevice(torch.ones(3))
    except RuntimeError:
        issue_work(0)  # after the failure


def with_its_own_profiler():
    with torch.profiler.profile(record_shapes=True) as profiler:
        model()[0].backward()
    print(sorted({event.name for event in profiler.events()}))


def with_forked_workers():
    print(list(torch.utils.data.DataLoader(range(4), 2, num_workers=1)))


def compiled():
    importlib.import_module("c" * 52).call()


def spawned(library):
    load_device(library)
    issue_work(0)
    model()[0].backward()


if __name__ == "__main__":
    load_device(sys.argv[1])
    torch.manual_seed(0)
    worker = multiprocessing.get_context("spawn").Process(target=spawned, args=sys.argv[1:])
    worker.start()
    issue_work(0)
    plain()
    on_the_calling_thread()
    from_two_threads()
    checkpointed()
    shapes()
    failing()
    with_its_own_profiler()
    with_forked_workers()
    compiled()
    worker.join()
    sys.exit(worker.exitcode)
