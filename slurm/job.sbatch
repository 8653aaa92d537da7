#!/bin/bash
# A job that saves before its time limit and requeues itself until the run has finished.
#
#     sbatch slurm/job.sbatch ANALYSIS [options of `fbdmpi run`]
#
# Ask for one task a chain: runs times chains. sbatch passes on your environment, so activate fbdmpi's first.
#SBATCH --job-name=fbdmpi
#SBATCH --ntasks=2
#SBATCH --mem-per-cpu=2G
#SBATCH --time=24:00:00
#SBATCH --signal=USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

max_time=23h50m # a little under --time, in case the signal comes late
mpi=pmi2        # pmi2 for MPICH, pmix for Open MPI

srun --mpi="$mpi" fbdmpi run --max-time "$max_time" "$@"
status=$?

# 75: saved and not finished. Any other failure would only come again.
if [ "$status" -eq 75 ]; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
