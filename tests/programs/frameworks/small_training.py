"""Trains a small network for a few steps on the GPU. Every run prints the same losses."""

import os

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"

import torch  # noqa: E402

torch.manual_seed(0)
torch.use_deterministic_algorithms(True)
layers = [torch.nn.Linear(64, 256), torch.nn.GELU(), torch.nn.Linear(256, 1)]
model = torch.nn.Sequential(*layers).cuda()
optimizer = torch.optim.AdamW(model.parameters())
inputs, targets = torch.randn(128, 64).cuda(), torch.randn(128, 1).cuda()
for step in range(20):
    loss = torch.nn.functional.mse_loss(model(inputs), targets)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(f"step {step}: loss {loss.item()!r}")
