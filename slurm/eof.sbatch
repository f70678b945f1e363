#!/usr/bin/env bash
# sbatch [SBATCH OPTIONS] slurm/eof.sbatch INPUT... -o OUT [EOFKIT OPTIONS]
#
#     sbatch --nodes 16 slurm/eof.sbatch 'thetao_*.nc' -k 20 -o modes.nc
#
# It is fastest if the valid points fit in the nodes' memory: points x steps x 4 bytes (8 for float64), and a third
# more. The rest goes to --scratch.
#SBATCH --job-name=eofkit
#SBATCH --nodes=2
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=00:30:00
#SBATCH --output=eofkit-%j.log
set -euo pipefail

# Site settings. Load here the modules that eofkit was built with.
program=${EOFKIT:-$SLURM_SUBMIT_DIR/build/bin/eofkit}
mpi_plugin=${SLURM_MPI_TYPE:-pmix}  # `srun --mpi=list` shows the choices.

# One rank for each core, unless sbatch was given a number of tasks.
tasks=${SLURM_NTASKS:-$((SLURM_JOB_NUM_NODES * SLURM_CPUS_ON_NODE))}
srun --mpi="$mpi_plugin" --ntasks="$tasks" --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" --kill-on-bad-exit \
  "$program" eof "$@"
