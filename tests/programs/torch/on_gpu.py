"""on_gpu.py eager|graph|compiled: trains a small model in that way, and prints its losses."""

import sys

import torch


def forward(x):
    hidden = torch.nn.functional.linear(x, weight)  # linear
    activation = torch.nn.functional.gelu(hidden)  # gelu
    return activation.square().sum(dim=1)


def step(model):
    weight.grad = None
    loss = model(inputs).sum()
    loss.backward()
    with torch.no_grad():
        weight.sub_(1e-5 * weight.grad)
    return loss.detach()


def captured():
    with torch.cuda.stream(torch.cuda.Stream()):
        step(forward)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = step(forward)
    return lambda: graph.replay() or loss


torch.manual_seed(0)
weight = torch.randn(64, 32, device="cuda", requires_grad=True)
inputs = torch.randn(16, 32, device="cuda")
torch.cuda.synchronize()
if sys.argv[1] == "graph":
    run = captured()
else:
    chosen = forward if sys.argv[1] == "eager" else torch.compile(forward, mode="reduce-overhead")
    run = lambda: step(chosen)  # noqa: E731
print([run().item() for _ in range(5)])
