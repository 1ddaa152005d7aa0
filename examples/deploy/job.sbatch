#!/bin/sh
# Runs a Rondo program under Slurm. Every node must see it at the same path:
#
#   go build -o elastic ./examples/elastic
#   sbatch examples/deploy/job.sbatch ./elastic --rounds 1000
#
#SBATCH --job-name=rondo
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=2
#SBATCH --time=10
# Keep the allocation when a node fails.
#SBATCH --no-kill
# Send the tasks SIGTERM at least 30 s before the time limit, so that they can
# leave or save a checkpoint.
#SBATCH --signal=TERM@30
set -eu
: "${1:?name the program to run, and its arguments}"

# A fresh secret for each job. The tasks inherit it, so no command line shows it.
RONDO_SECRET=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
export RONDO_SECRET

# A node's name in Slurm need not resolve, so the tasks dial the addresses that
# Slurm itself uses.
RONDO_HOSTS=$(scontrol show node "$SLURM_JOB_NODELIST" | sed -n 's/.*NodeAddr=\([^ ]*\).*/\1/p' | head -n 16)
export RONDO_HOSTS

# Whatever the cluster's defaults, the other tasks outlive one that dies
# (--kill-on-bad-exit, --wait) and a node that fails (--no-kill).
exec srun --kill-on-bad-exit=0 --wait=0 --no-kill --export=ALL --label "$@"
