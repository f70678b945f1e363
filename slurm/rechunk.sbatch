#!/usr/bin/env bash
# sbatch [SBATCH OPTIONS] slurm/rechunk.sbatch INPUT... -o OUT --chunks DIM=N,... [EOFKIT OPTIONS]
#
#     sbatch --nodes 4 slurm/rechunk.sbatch 'tas_*.nc' --chunks time=-1,lat=30,lon=30 -o series.zarr
#
# Five minutes before the time limit, the job saves its progress and requeues itself.
# For a limit near or below that, give sbatch a shorter notice, such as --signal=B:USR1@60.
#SBATCH --job-name=eofkit-rechunk
#SBATCH --nodes=2
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=01:00:00
#SBATCH --output=eofkit-%j.log
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
set -euo pipefail

# sbatch runs a copy of this script, so ask where the original is.
script=$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%o)
# shellcheck source=slurm/common.sh
source "$(dirname "${script%%.sbatch*}")/common.sh"

restartable rechunk "$@"
