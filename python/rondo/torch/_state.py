"""The state with which a replacement enters a running job."""

from __future__ import annotations

import gc
import io
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Protocol, TypeVar, runtime_checkable

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader

from rondo._errors import InvalidError
from rondo.torch import _models
from rondo.torch._backend import ProcessGroup
from rondo.torch._ranks import alive
from rondo.torch._sampler import Sampler

if TYPE_CHECKING:
    from typing import Any

T = TypeVar("T")


@runtime_checkable
class _Stateful(Protocol):
    def state_dict(self) -> object: ...
    def load_state_dict(self, state: object, /) -> object: ...


class State:
    """Everything that a replacement needs, as attributes: State(model=ddp, optimizer=optimizer, sampler=sampler, step=0).

    An item with state_dict and load_state_dict is loaded in place. Any other is pickled, and replaced. All must be the
    same on every rank when it syncs.
    """

    def __init__(self, **items: object) -> None:
        for name in items:
            if hasattr(State, name):
                raise InvalidError(f"rondo: {name} is a method of State: give the item another name")
        vars(self).update(items)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...  # noqa: ANN401 - The items are the user's.
        def __setattr__(self, name: str, value: object) -> None: ...

    def sync(self) -> None:
        """Admits replacements, and gives them this state. Every rank calls it between steps, and a replacement first.

        With nobody waiting it costs one small all-reduce.
        """
        group = dist.group.WORLD
        if isinstance(group, ProcessGroup) and group.channel.job.sync(self._save, self._load):
            for model in self._models():
                _models.renew(model)

    def steps(self, loader: DataLoader[T], epochs: int) -> Iterator[Any]:
        """Yields this rank's batches until that many epochs are over, and syncs before each.

        The loader's batch_sampler is a Sampler that is among the items.
        """
        sampler = loader.batch_sampler
        if not isinstance(sampler, Sampler) or not any(item is sampler for item in vars(self).values()):
            raise InvalidError("rondo: the loader needs a rondo.torch.Sampler as its batch_sampler, and the State needs the same")
        planned = None  # What the loader's next batch, which it has fetched ahead, was chosen for.
        while True:
            self.sync()
            sampler._turn_epoch()
            if sampler.epoch >= epochs:
                return
            ranks = alive()
            if planned != (ranks, sampler.state_dict()):
                sampler._divide(ranks)
                batches = iter(loader)
            sampler._advance()
            planned = (ranks, sampler.state_dict())
            yield next(batches)

    def state_dict(self) -> dict[str, object]:
        """Returns all the items' states, which also makes a checkpoint."""
        return {name: item.state_dict() if isinstance(item, _Stateful) else item for name, item in vars(self).items()}

    def load_state_dict(self, state: Mapping[str, object]) -> None:
        """Loads what state_dict has returned. It must have every item of this State."""
        if missing := sorted(vars(self).keys() - state.keys()):
            raise InvalidError(f"rondo: the state to load has no {', '.join(missing)}: give State the same items everywhere")
        for name, value in state.items():
            if isinstance(item := vars(self).get(name), _Stateful):
                item.load_state_dict(value)
            else:
                setattr(self, name, value)

    def _models(self) -> list[DistributedDataParallel]:
        return _models.find(item for item in vars(self).values() if isinstance(item, torch.nn.Module))

    def _save(self) -> bytes:
        """Sends the reason in place of a state that cannot be saved, so that only the replacement fails."""
        try:
            return _encode((self.state_dict(), _models.digests(self._models())))
        except Exception as error:
            return _encode(f"rondo: rank {dist.get_rank()} cannot send its State: give it only items that can be pickled: {error!r}")

    def _load(self, data: bytes) -> None:
        sent = torch.load(io.BytesIO(data), weights_only=False)  # Members trust each other, as in the object collectives.
        if isinstance(sent, str):
            raise InvalidError(sent)
        state, digests = sent
        self.load_state_dict(state)
        gc.collect()  # A model that was dropped does not count.
        if not _models.digests(self._models()) <= digests:
            raise InvalidError("rondo: a DDP model's weights differ from the job's after loading the State: make it one of the items")


def _encode(value: object) -> bytes:
    encoded = io.BytesIO()
    torch.save(value, encoded)
    return encoded.getvalue()
