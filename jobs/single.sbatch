#!/bin/bash
# One run, one rank a core:   sbatch -n 64 jobs/single.sbatch gbm --payoff asian --eps 0.0001
#SBATCH --job-name=telescope
#SBATCH --ntasks=2
#SBATCH --time=01:00:00
# Save and stop a minute before the time limit; `telescope resume` goes on from there.
#SBATCH --signal=USR1@60

(($# > 0)) || set -- gbm --eps 0.001
srun --mpi=pmix "${TELESCOPE:-build/telescope}" run "$@" --threads 1 --out "run-$SLURM_JOB_ID.h5"
