"""What becomes of a process's DDP models when a replacement enters."""

from __future__ import annotations

import gc
import zlib
from collections.abc import Iterable

import torch
import torch.distributed as dist
from torch.autograd.graph import get_gradient_edge
from torch.nn.parallel import DistributedDataParallel

from rondo.torch._backend import ProcessGroup


def find(known: Iterable[torch.nn.Module]) -> list[DistributedDataParallel]:
    """Returns all that use Rondo. A State often has only the module within, which does not know its wrapper."""
    candidates = [module for each in known for module in each.modules()] + gc.get_objects()
    models = dict.fromkeys(each for each in candidates if issubclass(type(each), DistributedDataParallel))
    return [each for each in models if hasattr(each, "reducer") and isinstance(each.process_group, ProcessGroup)]


def digests(models: Iterable[DistributedDataParallel]) -> set[int]:
    """Returns a checksum of the weights of each model that all ranks share."""
    return {_digest(each) for each in models if each.process_group.size() == dist.get_world_size()}


def _digest(ddp: DistributedDataParallel) -> int:
    digest = 0
    for parameter in ddp._module_parameters:
        digest = zlib.crc32(parameter.detach().contiguous().view(-1).view(torch.uint8).numpy(), digest)
    return digest


@torch.enable_grad()
def _is_reduced(parameter: torch.Tensor) -> bool:
    """A reducer does not list its parameters, but it keeps their gradient accumulators alive, and so a mark on one lasts."""
    get_gradient_edge(parameter).node.metadata["rondo"] = True  # type: ignore[index]  # The stubs make it a method.
    return "rondo" in get_gradient_edge(parameter).node.metadata  # type: ignore[operator]


def renew(ddp: DistributedDataParallel) -> None:
    """Makes a model's reducer as new, which a replacement's is. Their buckets and broadcasts would differ otherwise.

    These are the steps of unpickling one. Its _update_process_group keeps the old buckets, and the weights then diverge.
    """
    # The new reducer takes what requires a gradient, and must take what the old one did, whatever is frozen just now.
    required = {each: each.requires_grad for each in ddp.parameters() if each.is_floating_point() or each.is_complex()}
    for parameter in required:
        parameter.requires_grad_(_is_reduced(parameter.requires_grad_()))
    ddp._remove_autograd_hooks()
    parameters, sparse = ddp._build_params_for_reducer()
    ddp._ddp_init_helper(parameters, sparse, ddp._build_debug_param_to_name_mapping(parameters), ddp.static_graph)
    for parameter, flag in required.items():
        parameter.requires_grad_(flag)
    if ddp.static_graph:
        ddp.reducer._set_static_graph()
        ddp._static_graph_delay_allreduce_enqueued = False
    for hook, state in ddp._comm_hooks:
        dist._register_comm_hook(ddp.reducer, state, hook)
    ddp._has_rebuilt_buckets = False
    ddp.require_forward_param_sync = True
