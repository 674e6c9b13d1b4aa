#!/bin/bash
# Runs a suite as a Slurm job array, one shard for each task. Further arguments go to `tileplan bench`.
# A space of chips (.yaml) in place of the suite goes to `tileplan explore` in the same way.
#
#   sbatch --array=1-16 scripts/bench.sbatch SUITE.toml RECORD_FOLDER [--time-limit 60 ...]
#   tileplan bench --merge RECORD_FOLDER/*.jsonl --output runs.html
#
# Submit the same command again to resume. To resume a few tasks only, as with --array=3,7, set SHARDS to
# the size of the whole array. TILEPLAN names the binary if it is not on the PATH.
#
#SBATCH --job-name=tileplan-bench
#SBATCH --array=1-8
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=1
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --output=tileplan-bench-%A-%a.log
set -euo pipefail

if (($# < 2)) || [[ -z ${SLURM_ARRAY_TASK_ID:-} ]]; then
    echo "usage: sbatch --array=1-N bench.sbatch SUITE.toml RECORD_FOLDER [FLAGS...]" >&2
    exit 2
fi
if [[ -z ${SHARDS:-} ]] && ((SLURM_ARRAY_TASK_MIN != 1 || SLURM_ARRAY_TASK_MAX != SLURM_ARRAY_TASK_COUNT)); then
    echo "the array must be 1-N; for a part of such an array, set SHARDS=N" >&2
    exit 2
fi
suite=$1 records=$2 shards=${SHARDS:-$SLURM_ARRAY_TASK_COUNT}
shift 2
case $suite in
    *.yaml | *.yml) command=explore ;;
    *) command=bench ;;
esac

mkdir -p "$records"
exec "${TILEPLAN:-tileplan}" "$command" "$suite" --shard "$SLURM_ARRAY_TASK_ID/$shards" \
    --threads "${SLURM_CPUS_PER_TASK:-1}" --output "$records/shard-$SLURM_ARRAY_TASK_ID-of-$shards.jsonl" "$@"
