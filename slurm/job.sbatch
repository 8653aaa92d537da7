#!/bin/bash
# One node. The job saves before its time limit, and requeues itself until the run has finished.
#
#     sbatch slurm/job.sbatch ANALYSIS [options of `fbdmpi run`]
#
# Ask for one task a chain: runs times chains. sbatch passes on your environment, so activate fbdmpi's first.
#SBATCH --job-name=fbdmpi
#SBATCH --nodes=1
#SBATCH --ntasks=2
#SBATCH --mem-per-cpu=2G
#SBATCH --time=24:00:00
#SBATCH --signal=USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

exec fbdmpi job -- "$@"
