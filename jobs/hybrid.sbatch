#!/bin/bash
# A few ranks with many threads each, which means fewer messages and one copy of the model for each rank:
#   sbatch -N 8 -n 8 -c 64 jobs/hybrid.sbatch heston --eps 0.0001
#SBATCH --job-name=telescope
#SBATCH --ntasks=2
#SBATCH --cpus-per-task=2
#SBATCH --time=01:00:00
#SBATCH --signal=USR1@60

(($# > 0)) || set -- gbm --eps 0.001
# srun does not inherit --cpus-per-task on every version of SLURM.
srun --mpi=pmix --cpus-per-task="$SLURM_CPUS_PER_TASK" "${TELESCOPE:-build/telescope}" run "$@" \
  --threads "$SLURM_CPUS_PER_TASK" --out "run-$SLURM_JOB_ID.h5"
