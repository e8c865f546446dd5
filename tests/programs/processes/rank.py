"""A rank under torchrun: it runs 10 kernels more than the rank before it, and meets the others."""

import torch
import torch.distributed

torch.distributed.init_process_group("gloo")
values = torch.empty(1024, device="cuda")
for _ in range(10 * (torch.distributed.get_rank() + 1)):
    values.fill_(1)  # line: launch
torch.cuda.synchronize()
torch.distributed.barrier()
torch.distributed.destroy_process_group()
