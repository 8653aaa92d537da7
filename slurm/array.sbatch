#!/bin/bash
# An array of analyses, each of which requeues itself alone. Each samples into its own name plus .run, beside its file.
#
#     sbatch --array=1-3 slurm/array.sbatch a.yaml b.yaml c/analysis.yaml
#
#SBATCH --job-name=fbdmpi
#SBATCH --nodes=1
#SBATCH --ntasks=2
#SBATCH --mem-per-cpu=2G
#SBATCH --time=24:00:00
#SBATCH --signal=USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

if [ "${SLURM_ARRAY_TASK_ID:-0}" -lt 1 ] || [ "$SLURM_ARRAY_TASK_ID" -gt $# ]; then
    echo "error: submit these $# analyses with --array=1-$#." >&2
    exit 2
fi
analysis=${!SLURM_ARRAY_TASK_ID}
exec fbdmpi job -- "$analysis" --out "${analysis%.*}.run"
