"""Trains a small transformer on random tokens, slower than it should: see docs/tutorial.md."""

import torch
from torch import nn

VOCABULARY, WIDTH, BATCH, LENGTH, STEPS = 256, 128, 8, 256, 12
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def main() -> None:
    torch.manual_seed(0)
    embed = nn.Embedding(VOCABULARY, WIDTH)
    layer = nn.TransformerEncoderLayer(WIDTH, 1, 2 * WIDTH, dropout=0, batch_first=True)
    head = nn.Linear(WIDTH, VOCABULARY)
    model = nn.ModuleList([embed, layer, head]).to(DEVICE)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(STEPS):
        tokens = torch.randint(VOCABULARY, (BATCH, LENGTH + 1), device=DEVICE)
        lengths = torch.randint(LENGTH // 2, LENGTH, (BATCH,), device=DEVICE)
        scores = head(layer(embed(tokens[:, :-1]), attention_mask(lengths)))
        loss = nn.functional.cross_entropy(scores.flatten(0, 1), tokens[:, 1:].flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"final loss {loss.item():.4f}")


def attention_mask(lengths: torch.Tensor) -> torch.Tensor:
    """For each sequence, True where a query must not see a key: later tokens, and padding."""
    mask = [
        [[key > query or key >= length for key in range(LENGTH)] for query in range(LENGTH)]
        for length in lengths.tolist()
    ]
    return torch.tensor(mask, device=DEVICE)


if __name__ == "__main__":
    main()
