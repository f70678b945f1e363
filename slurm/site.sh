#!/usr/bin/env bash
# The settings of your site, for every script in this folder. $checkout is the folder above this one.
# shellcheck disable=SC2034,SC2154

# The modules that eofkit was built with. Spark also needs Java.
# module load gcc openmpi hdf5 netcdf-c openblas

program=${EOFKIT:-$checkout/build/bin/eofkit}

# srun, or Open MPI's mpirun if that was built without SLURM's PMI. `srun --mpi=list` shows the choices of plugin:
# pmix suits Open MPI, pmi2 MPICH and Intel MPI, and cray_shasta Cray's MPI.
launcher=${EOFKIT_LAUNCHER:-srun}
mpi_plugin=${SLURM_MPI_TYPE:-pmix}

# For checkpoints, data that does not fit in memory, and test fields. All nodes must see it, and it must outlast a job.
scratch=${SCRATCH:-$SLURM_SUBMIT_DIR}

# A job that is still unfinished after this many requeues gives up, and keeps its checkpoint.
most_requeues=${EOFKIT_MOST_REQUEUES:-20}

# Only for spark-comparison.sbatch: a Python with NumPy, SciPy, h5py and netCDF4, and Spark's folder. If that is
# empty, the Python's own PySpark is used. `benchmarks/compare test` installs this default.
spark_python=${PYSPARK_PYTHON:-${EOFKIT_PEERS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/eofkit/peers}/venv/bin/python}
spark_home=${SPARK_HOME:-}
