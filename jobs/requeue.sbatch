#!/bin/bash
# A run of any length: it saves before each time limit and queues itself again until it is done.
#   sbatch -n 64 jobs/requeue.sbatch gbm --payoff barrier --eps 0.00001
#SBATCH --job-name=telescope
#SBATCH --ntasks=2
#SBATCH --time=01:00:00
#SBATCH --signal=USR1@60
#SBATCH --requeue
#SBATCH --open-mode=append

(($# > 0)) || set -- gbm --eps 0.001
result=run-$SLURM_JOB_ID.h5
if [[ -e $result ]]; then
  # A command or a library is never taken from the file, so pass those two options again.
  again=()
  while (($# > 0)); do
    case $1 in
      --exec | --library) again+=("$1" "$2") ;;
      --exec=* | --library=*) again+=("$1") ;;
    esac
    shift
  done
  set -- resume "$result" "${again[@]}"
else
  set -- run "$@" --out "$result"
fi

srun --mpi=pmix "${TELESCOPE:-build/telescope}" "$@" --threads 1
status=$?
# 75: stopped early, with its work saved.
((status != 75)) || scontrol requeue "$SLURM_JOB_ID"
exit "$status"
