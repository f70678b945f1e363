#!/usr/bin/env bash
# sbatch [SBATCH OPTIONS] slurm/strong-scaling.sbatch [SHAPE [RANKS...]]
#
#     sbatch --nodes 8 slurm/strong-scaling.sbatch time=2000,depth=40,lat=360,lon=720 128 256 512 1024
#
# Times one planted field on each number of ranks: by default all, and four halvings of that. The default field is
# 20 GB. The table and each run's --stats go to eofkit-JOB/. The field is new, so it may be read from the page cache.
#SBATCH --job-name=eofkit-strong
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

scaling strong "${1:-time=480,depth=40,lat=360,lon=720}" "${@:2}"
