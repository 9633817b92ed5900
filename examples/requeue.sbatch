#!/bin/bash
# Runs a millrace job under Slurm, in as many allocations as it takes:
#
#   sbatch --nodes=8 --time=4:00:00 requeue.sbatch wc books/ -o counts
#
# Two minutes before the time limit, it stops the job and puts itself back in the queue. The next
# allocation, on whichever nodes, goes on from the finished tasks.
#
#SBATCH --job-name=millrace
#SBATCH --exclusive
#SBATCH --no-kill
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@120

readonly STOPPED=75
out_of_time=false

# In the background, because bash runs no trap while it waits for a command in the foreground.
millrace run --on slurm --resume "$@" &
job=$!
trap 'out_of_time=true; kill -TERM "$job"' USR1
wait "$job"
status=$?

if $out_of_time; then
    wait "$job" # The signal cut the first wait short.
    status=$?
    if ((status == STOPPED)); then scontrol requeue "$SLURM_JOB_ID"; fi
fi
exit "$status"
