"""Trains for two epochs on batches from forked workers, whose data set opens NVTX ranges."""

import torch


class Numbers(torch.utils.data.Dataset):
    def __len__(self):
        return 32

    def __getitem__(self, index):
        with torch.cuda.nvtx.range("load"):
            return torch.full((16,), float(index))


model = torch.nn.Linear(16, 1).cuda()
loader = torch.utils.data.DataLoader(
    Numbers(), batch_size=8, num_workers=2, pin_memory=True, multiprocessing_context="fork"
)
for epoch in range(2):
    for batch in loader:
        with torch.cuda.nvtx.range("step"):
            model(batch.cuda(non_blocking=True)).sum().backward()
torch.cuda.synchronize()
print("done")
