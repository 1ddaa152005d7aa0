"""A script as one would write it for Gloo, for the launchers' tests. It does not import rondo."""

import os
import signal
import sys

import torch
import torch.distributed as dist


def main(rank=-1, init_method=None):
    for backend in sys.argv[1].split(","):
        dist.init_process_group(backend, init_method, rank=rank, world_size=3 if init_method else -1)
        dist.all_reduce(torch.zeros(1 << 13))
        if backend == "rondo" and dist.get_rank() == 0 and "kill" in sys.argv:
            os.kill(os.getpid(), signal.SIGKILL)
        dist.all_reduce(largest := torch.tensor(-dist.get_rank()), dist.ReduceOp.MAX)
        os.write(1, f"{backend}: rank {dist.get_rank()} of {dist.get_world_size()} follows {-largest}\n".encode())
        dist.destroy_process_group()


if __name__ == "__main__":
    if "SLURM_PROCID" in os.environ:
        os.environ.update(RANK=os.environ["SLURM_PROCID"], WORLD_SIZE=os.environ["SLURM_NTASKS"])
    if "spawn" in sys.argv:
        torch.multiprocessing.spawn(main, (sys.argv[-1],), nprocs=3)
    else:
        main()
