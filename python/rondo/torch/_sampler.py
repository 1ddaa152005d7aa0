"""A sampler that divides each epoch among the ranks that live."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sized

import torch
import torch.distributed as dist
import torch.utils.data

from rondo._errors import InvalidError


class Sampler(torch.utils.data.Sampler[list[int]]):
    """A DataLoader's batch_sampler, for State.steps. With no death its batches are DistributedSampler's.

    Its state is a cursor into one seeded permutation. Steps move the cursor, and a loader's prefetching does not. So a
    death loses only the dead rank's batch of that step. As in DistributedSampler, an epoch's last step repeats a few
    samples if that gives every rank as many.
    """

    def __init__(self, dataset: Sized, batch_size: int, *, shuffle: bool = True, seed: int = 0, drop_last: bool = False) -> None:
        """batch_size is for each rank. With drop_last every batch is full, and an epoch leaves out what would not fill a step."""
        if batch_size < 1 or len(dataset) < 1:
            raise InvalidError(f"rondo: cannot make batches of {batch_size} from {len(dataset)} samples: both must be at least 1")
        self._length = len(dataset)
        self._batch_size = batch_size
        self._shuffle = shuffle
        self._seed = seed
        self._drop_last = drop_last
        self._cursor = 0
        self._place = dist.get_rank()
        self._ranks = dist.get_world_size()
        self.epoch = 0
        """The epoch of the present step, from 0."""

    @property
    def remaining(self) -> int:
        """How many of the epoch's samples come after the present step. It is 0 in the last."""
        return self._length - self._cursor

    def __len__(self) -> int:
        """Returns the number of steps in a whole epoch, with the ranks that live now."""
        return math.ceil(self._share(self._length) / self._batch_size)

    def __iter__(self) -> Iterator[list[int]]:
        generator = torch.Generator().manual_seed(self._seed + self.epoch)
        order = torch.randperm(self._length, generator=generator) if self._shuffle else torch.arange(self._length)
        end = self._cursor + self._share(self.remaining) * self._ranks
        own = order[torch.arange(self._cursor, end)[self._place :: self._ranks] % self._length]
        return (batch.tolist() for batch in own.split(self._batch_size) if len(batch))

    def state_dict(self) -> dict[str, int]:
        return {
            "length": self._length,
            "seed": self._seed,
            "shuffle": self._shuffle,
            "batch_size": self._batch_size,
            "epoch": self.epoch,
            "cursor": self._cursor,
        }

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        if state["length"] != self._length:
            raise InvalidError(f"rondo: the state is of {state['length']} samples, and this dataset has {self._length}: use the same")
        self._seed = state["seed"]
        self._shuffle = bool(state["shuffle"])
        self._batch_size = state["batch_size"]
        self.epoch = state["epoch"]
        self._cursor = state["cursor"]

    def _share(self, samples: int) -> int:
        """Returns how many of them each rank takes. An epoch always gets a last step, even if ranks have just been added."""
        if self._drop_last and samples:
            return max(samples // (self._batch_size * self._ranks), 1) * self._batch_size
        return math.ceil(samples / self._ranks)

    def _divide(self, ranks: list[int]) -> None:
        self._place = ranks.index(dist.get_rank())
        self._ranks = len(ranks)

    def _advance(self) -> None:
        is_last = self._share(self.remaining) <= self._batch_size
        self._cursor = self._length if is_last else self._cursor + self._batch_size * self._ranks

    def _turn_epoch(self) -> None:
        if not self.remaining:
            self.epoch += 1
            self._cursor = 0
