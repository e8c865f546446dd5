"""real_torch.py LIBRARY: backward passes of the real PyTorch on the device of torch_device.cpp."""

import sys

import torch
from torch.utils.checkpoint import checkpoint

from on_device import OnDevice, load_device


def layer(x):
    return torch.addmm(weight, x, weight)


load_device(sys.argv[1])
weight = OnDevice(torch.ones(2, 2)).requires_grad_()
layer(weight).sum().backward()  # plain
checkpoint(layer, weight, use_reentrant=True, preserve_rng_state=False).sum().backward()  # nested
