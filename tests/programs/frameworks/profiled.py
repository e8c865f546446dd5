"""Writes a torch.profiler trace with stacks, tensors, waits and a graph to the file it is given."""

import sys

import torch
from torch.profiler import profile, record_function, schedule

model = torch.nn.Sequential(torch.nn.Linear(512, 512), torch.nn.ReLU()).cuda()
values = torch.ones(1 << 20, device="cuda")
side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()


def train():
    with record_function("forward"):
        loss = model(torch.ones(512, 512).cuda()).sum()
    with record_function("backward"):
        loss.backward()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        graph.replay()
    side.synchronize()


with profile(
    with_stack=True,
    profile_memory=True,
    schedule=schedule(wait=0, warmup=1, active=8),
    experimental_config=torch.profiler._ExperimentalConfig(enable_cuda_sync_events=True),
    on_trace_ready=lambda done: done.export_chrome_trace(sys.argv[1]),
) as profiler:
    with torch.cuda.graph(graph):
        values.mul_(2).sin_()
    for _ in range(9):
        train()
        profiler.step()
