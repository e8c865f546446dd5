"""Two threads train on a stream each, with cuBLAS, cuDNN, sorts, copies and fills."""

from concurrent.futures import ThreadPoolExecutor

import torch
from torch import nn


def train(width):
    with torch.cuda.stream(torch.cuda.Stream()):
        convolution = nn.Conv1d(16, width, 3, padding=1).cuda()
        layer = nn.TransformerEncoderLayer(width, 4, batch_first=True).cuda()
        weights = [*convolution.parameters(), *layer.parameters()]
        for _ in range(2):
            batch = torch.randn(8, 16, 64).cuda()
            with torch.autocast("cuda", torch.bfloat16):
                output = layer(convolution(batch).transpose(1, 2))
            loss = output.clone().flatten().sort().values.square().mean()
            gradients = torch.autograd.grad(loss, weights)
            with torch.no_grad():
                torch._foreach_add_(weights, gradients, alpha=-0.01)
        return loss.item()


torch.cuda.init()
with ThreadPoolExecutor() as pool:
    print(list(pool.map(train, [64, 128])))
