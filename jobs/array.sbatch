#!/bin/bash
# One run for each value of an option, a parameter or a tolerance alike. Give --array one task for each value:
#   OPTION=strike VALUES="90 100 110 120" sbatch --array=0-3 jobs/array.sbatch gbm --eps 0.001
#SBATCH --job-name=telescope
#SBATCH --array=0-2
#SBATCH --ntasks=2
#SBATCH --time=01:00:00
#SBATCH --signal=USR1@60

(($# > 0)) || set -- gbm
read -ra values <<<"${VALUES:-0.004 0.002 0.001}"
if ((SLURM_ARRAY_TASK_MIN == 0 && SLURM_ARRAY_TASK_COUNT > 1 && SLURM_ARRAY_TASK_MAX + 1 < ${#values[@]})); then
  echo "VALUES has ${#values[@]} entries: submit with --array=0-$((${#values[@]} - 1))" >&2
  exit 2
fi
value=${values[SLURM_ARRAY_TASK_ID]:?VALUES has no entry for this task}
srun --mpi=pmix "${TELESCOPE:-build/telescope}" run "$@" "--${OPTION:-eps}=$value" --threads 1 \
  --out "run-$SLURM_ARRAY_JOB_ID-$SLURM_ARRAY_TASK_ID.h5"
