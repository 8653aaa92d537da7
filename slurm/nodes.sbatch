#!/bin/bash
# Several nodes: 4 runs of 4 chains, one chain a task. The analysis and its output must be on a shared file system.
#
#     sbatch slurm/nodes.sbatch ANALYSIS [options of `fbdmpi run`]
#
#SBATCH --job-name=fbdmpi
#SBATCH --nodes=2
#SBATCH --ntasks=16
#SBATCH --mem-per-cpu=2G
#SBATCH --time=24:00:00
#SBATCH --signal=USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

# Load the site's MPI here, which knows its network, and activate fbdmpi's environment:
# module load openmpi
# . "$HOME/fbdmpi/.venv/bin/activate"

exec fbdmpi job -- "$1" --runs 4 --chains 4 "${@:2}"
