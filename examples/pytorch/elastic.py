"""train.py with Rondo's helpers: the survivors share a dead rank's samples, and a replacement takes its place.

rondo run -n 3 --restart 1 --kill 0@2s python examples/pytorch/elastic.py --epochs 15
"""

import torch.distributed as dist
from torch.utils.data import DataLoader
from train import BATCH_SIZE, describe, learn, load, make_model, read_arguments

from rondo.torch import Sampler, State, alive, leader


def main() -> None:
    arguments = read_arguments()
    data = load(arguments.data, "train")
    dist.init_process_group(arguments.backend)
    model, optimizer = make_model()
    sampler = Sampler(data, BATCH_SIZE)
    loader = DataLoader(data, batch_sampler=sampler, num_workers=1, multiprocessing_context="fork")
    state = State(model=model, optimizer=optimizer, sampler=sampler)
    for images, labels in state.steps(loader, arguments.epochs):
        loss = learn(model, optimizer, images, labels)
        if sampler.remaining == 0 and dist.get_rank() == leader():
            print(f"epoch {sampler.epoch}, loss {loss:.3f}, ranks {alive()}", flush=True)
    print(f"rank {dist.get_rank()} of {alive()}: {describe(model, load(arguments.data, 't10k'))}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
