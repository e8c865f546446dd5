"""Collectives of real NCCL, in a group of one rank."""

import sys

import torch
import torch.distributed as distributed

device = torch.device("cuda:0")
store = distributed.FileStore(sys.argv[1], 1)
distributed.init_process_group("nccl", store=store, rank=0, world_size=1, device_id=device)
values, received = torch.ones(1024, device=device), torch.zeros(1024, device=device)
for _ in range(2):
    distributed.all_reduce(values)
    distributed.all_gather_into_tensor(received, values)
    distributed.broadcast(values, 0)
    distributed.all_to_all_single(received, values)
    pair = [(distributed.isend, values), (distributed.irecv, received)]
    for request in distributed.batch_isend_irecv([distributed.P2POp(*half, 0) for half in pair]):
        request.wait()
torch.cuda.synchronize()
distributed.destroy_process_group()
print("done")
