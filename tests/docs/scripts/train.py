"""What the pages' train.py stands for: 16 small steps, as one process or as a rank of torchrun."""

import torch
import torch.distributed as dist

if dist.is_torchelastic_launched():
    dist.init_process_group("gloo")
model = torch.nn.Linear(4, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in range(16):
    model(torch.ones(2, 4)).sum().backward()
    if dist.is_initialized():
        dist.all_reduce(model.weight.grad)
    optimizer.step()
if dist.is_initialized():
    dist.destroy_process_group()
