"""in_torch.py DEVICE: three steps in regions, of which the last two are in a window."""

import sys

import torch

import kernpath


@kernpath.region("forward")
def forward(x):
    with kernpath.region("activation"):
        return x.sin() * weight


weight = torch.ones(256, device=sys.argv[1], requires_grad=True)
inputs = torch.ones(256, device=sys.argv[1])
compiled = torch.compile(forward, backend="eager", fullgraph=True)
for number in range(3):
    if number == 1:
        kernpath.start()
    with kernpath.region("step"):
        loss = forward(inputs).sum()
        with kernpath.region("backward"):
            loss.backward()
        with kernpath.region("compiled"):
            compiled(inputs)
kernpath.stop()
print(round(weight.grad.sum().item()))
