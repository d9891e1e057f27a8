#!/bin/bash
# The same job, on 1, 2, 4, ... of the allocation's tasks. Submit it from the checkout:
#   EPS=0.0001 sbatch -n 64 jobs/strong-scaling.sbatch gbm --payoff barrier
#SBATCH --job-name=telescope-strong
#SBATCH --ntasks=4
#SBATCH --time=01:00:00

(($# > 0)) || set -- gbm --payoff barrier
ranks=()
for ((n = 1; n <= SLURM_NTASKS; n *= 2)); do ranks+=("$n"); done
"${PYTHON:-python3}" tools/scaling/study.py --launcher "srun --mpi=pmix" --ranks "${ranks[@]}" \
  --eps "${EPS:-0.001}" --plot "strong-$SLURM_JOB_ID.png" -- "${TELESCOPE:-build/telescope}" run "$@"
