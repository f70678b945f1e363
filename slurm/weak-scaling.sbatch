#!/usr/bin/env bash
# sbatch [SBATCH OPTIONS] slurm/weak-scaling.sbatch [SHAPE [RANKS...]]
#
#     sbatch --nodes 8 slurm/weak-scaling.sbatch time=2000,lat=180,lon=360 128 256 512 1024
#
# Times a planted field with one level of that shape for each rank, on each number of ranks: by default all, and four
# halvings of that. The default level is 500 MB. The table and each run's --stats go to eofkit-JOB/. The fields are
# new, so they may be read from the page cache.
#SBATCH --job-name=eofkit-weak
#SBATCH --nodes=2
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=00:30:00
#SBATCH --output=eofkit-%j.log
set -euo pipefail

# sbatch runs a copy of this script, so ask where the original is.
script=$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%o)
# shellcheck source=slurm/common.sh
source "$(dirname "${script%%.sbatch*}")/common.sh"

scaling weak "${1:-time=480,lat=360,lon=720}" "${@:2}"
