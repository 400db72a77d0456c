"""A script that starts its own two ranks. They are forked, as importing PyTorch is slow."""

import tempfile

import torch


def train(rank, store):
    torch.distributed.init_process_group("gloo", f"file://{store}/store", rank=rank, world_size=2)
    for _ in range(16):
        model(torch.ones(2, 4)).sum().backward()
        torch.distributed.all_reduce(model.weight.grad)
        optimizer.step()
    torch.distributed.destroy_process_group()


model = torch.nn.Linear(4, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
with tempfile.TemporaryDirectory() as folder:
    torch.multiprocessing.start_processes(train, (folder,), nprocs=2, start_method="fork")
