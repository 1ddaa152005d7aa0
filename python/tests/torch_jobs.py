"""Jobs whose workers have joined through init_process_group."""

import os
import warnings
from datetime import timedelta

import torch
import torch._dynamo  # An optimizer imports it, which would take every worker seconds.
import torch.distributed as dist

import jobs

torch.set_num_threads(1)


# A Gloo thread that runs a hook's callback may drop the last reference to its group, and then aborts as it joins itself.
_gloo_groups = []


def joined(function, backend="rondo", timeout=60):
    def work(rank):
        warnings.filterwarnings("ignore", "rondo: ranks")
        size = int(os.environ["WORLD_SIZE"])
        store = dist.FileStore(os.environ["RONDO_SCRATCH"] + "/store", -1)
        dist.init_process_group(backend, store=store, rank=rank, world_size=size, timeout=timedelta(seconds=timeout))
        if backend == "gloo":
            _gloo_groups.append(dist.group.WORLD)
        result = function(rank)
        dist.destroy_process_group()
        return result

    return work


def run(size, function, **variables):
    return jobs.run(size, joined(function), **variables)


def lose(rank, victim):
    """Kills a rank once the others are past all that came before. They do not know of it yet."""
    dist.all_reduce(torch.zeros(1 << 13))
    if rank == victim:
        jobs.die()


def weights(model):
    return torch.nn.utils.parameters_to_vector(model.parameters()).detach().numpy().tobytes()
