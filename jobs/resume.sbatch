#!/bin/bash
# Finishes a run that was cancelled or killed, or takes one to a new target, on any number of ranks:
#   sbatch -n 64 jobs/resume.sbatch run-1234.h5 --eps 0.00005
#SBATCH --job-name=telescope
#SBATCH --ntasks=2
#SBATCH --time=01:00:00
#SBATCH --signal=USR1@60

srun --mpi=pmix "${TELESCOPE:-build/telescope}" resume "$@" --threads 1
