"""An ordinary DDP script, which knows Rondo only as the name of a backend.

    rondo run -n 3 --kill 0@2s python examples/pytorch/train.py

It learns Fashion-MNIST, from Debian's package dataset-fashion-mnist or from the four files in --data.
"""

import argparse
import gzip
import hashlib
import time
from pathlib import Path

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

BATCH_SIZE = 128


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Trains a small network on Fashion-MNIST.")
    parser.add_argument("--backend", default="rondo")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    return parser.parse_args()


def load(directory: Path, part: str) -> TensorDataset:
    def read(name: str, header: int) -> Tensor:
        data = gzip.decompress((directory / f"{part}-{name}-ubyte.gz").read_bytes())
        return torch.frombuffer(bytearray(data), dtype=torch.uint8, offset=header)

    return TensorDataset(read("images-idx3", 16).view(-1, 28 * 28), read("labels-idx1", 8).long())


def make_model() -> tuple[DistributedDataParallel, torch.optim.Optimizer]:
    torch.manual_seed(0)
    model = DistributedDataParallel(nn.Sequential(nn.Linear(28 * 28, 128), nn.GELU(), nn.Linear(128, 10)))
    return model, torch.optim.SGD(model.parameters(), lr=0.02, momentum=0.9)


def learn(model: nn.Module, optimizer: torch.optim.Optimizer, images: Tensor, labels: Tensor) -> float:
    loss = nn.functional.cross_entropy(model(images / 255), labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()


def describe(model: DistributedDataParallel, test: TensorDataset) -> str:
    images, labels = test.tensors
    with torch.no_grad():
        accuracy = (model.module(images / 255).argmax(1) == labels).float().mean()
        weights = hashlib.sha256(nn.utils.parameters_to_vector(model.parameters()).numpy().tobytes())
    return f"accuracy {accuracy:.4f}, weights {weights.hexdigest()[:16]}"


def main() -> None:
    arguments = read_arguments()
    data = load(arguments.data, "train")
    dist.init_process_group(arguments.backend)
    model, optimizer = make_model()
    sampler: DistributedSampler[tuple[Tensor, ...]] = DistributedSampler(data)
    loader = DataLoader(data, BATCH_SIZE, sampler=sampler, num_workers=1, multiprocessing_context="fork")
    for epoch in range(arguments.epochs):
        sampler.set_epoch(epoch)
        longest = 0.0
        for images, labels in loader:
            began = time.monotonic()
            loss = learn(model, optimizer, images, labels)
            longest = max(longest, time.monotonic() - began)
        print(f"rank {dist.get_rank()}: epoch {epoch}, loss {loss:.3f}, longest step {longest:.3f} s", flush=True)
    print(f"rank {dist.get_rank()}: {describe(model, load(arguments.data, 't10k'))}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
