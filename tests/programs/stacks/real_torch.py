"""real_torch.py LIBRARY: backward passes of the real PyTorch on the device of torch_device.cpp."""

import sys
import types

import torch
from torch.utils._pytree import tree_map
from torch.utils.checkpoint import checkpoint

from witness import issue_work


class OnDevice(torch.Tensor):
    @staticmethod
    def __new__(cls, data):
        self = cls._make_wrapper_subclass(cls, data.shape, dtype=data.dtype, device="ipu:0")
        self.held = data
        return self

    @classmethod
    def __torch_dispatch__(cls, function, classes, args=(), kwargs=None):
        issue_work(0)
        args = tree_map(lambda x: x.held if isinstance(x, cls) else x, args)
        kwargs = {k: v for k, v in (kwargs or {}).items() if k != "device"}
        return tree_map(lambda x: cls(x) if torch.is_tensor(x) else x, function(*args, **kwargs))


def layer(x):
    return torch.addmm(weight, x, weight)


torch.ops.load_library(sys.argv[1])
torch.ipu = types.ModuleType("ipu")
weight = OnDevice(torch.ones(2, 2)).requires_grad_()
layer(weight).sum().backward()  # plain
checkpoint(layer, weight, use_reentrant=True, preserve_rng_state=False).sum().backward()  # nested
