"""Trains a little, prints its pid, and gets stuck behind a kernel of about 30 seconds."""

import os

import torch

SECONDS = 30


def step(model, batch, cycles):
    loss = model(batch).square().mean()
    torch.cuda._sleep(cycles)  # line: stuck
    loss.backward()  # line: queued
    return loss.item()  # line: waits


def main():
    model = torch.nn.Linear(256, 256).cuda()
    batch = torch.randn(64, 256, device="cuda")
    for _ in range(20):
        step(model, batch, 1000)
    print(os.getpid(), flush=True)
    step(model, batch, SECONDS * 1000 * torch.cuda.get_device_properties(0).clock_rate)


main()
