#!/usr/bin/env bash
# sbatch [SBATCH OPTIONS] slurm/eof.sbatch INPUT... -o OUT [EOFKIT OPTIONS]
#
#     sbatch --nodes 16 slurm/eof.sbatch 'thetao_*.nc' -k 20 -o modes.nc
#
# It is fastest if the valid points fit in the nodes' memory: points x steps x 4 bytes (8 for float64), and a third
# more. The rest goes to scratch. Five minutes before the time limit, the job saves its progress and requeues itself.
# For a limit near or below that, give sbatch a shorter notice, such as --signal=B:USR1@60.
#SBATCH --job-name=eofkit-eof
#SBATCH --nodes=2
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=00:30:00
#SBATCH --output=eofkit-%j.log
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
set -euo pipefail

# sbatch runs a copy of this script, so ask where the original is.
script=$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%o)
# shellcheck source=slurm/common.sh
source "$(dirname "${script%%.sbatch*}")/common.sh"

restartable eof "$@"
