"""What the pages' serve.py stands for: a model that is called 200 times, with no optimizer."""

import torch


class Decoder(torch.nn.Linear):
    pass


model = Decoder(4, 4)
with torch.inference_mode():
    for _ in range(200):
        model(torch.ones(1, 4))
