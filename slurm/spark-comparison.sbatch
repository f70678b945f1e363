#!/usr/bin/env bash
# sbatch [SBATCH OPTIONS] slurm/spark-comparison.sbatch INPUT... -v NAME [-k N] [--tol X] [--weights none|coslat]
#
#     sbatch --nodes 16 slurm/spark-comparison.sbatch /data/ocean.h5 -v rows -k 20
#
# Runs Spark MLlib and then eofkit on the same nodes and files, and compares their modes and times, in eofkit-JOB/.
# Whichever runs second may find the files in the page cache, so compare the loads with care.
#SBATCH --job-name=eofkit-spark
#SBATCH --nodes=2
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=02:00:00
#SBATCH --output=eofkit-%j.log
set -euo pipefail

# sbatch runs a copy of this script, so ask where the original is.
script=$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%o)
# shellcheck source=slurm/common.sh
source "$(dirname "${script%%.sbatch*}")/common.sh"

words=("$@")
[[ " $* " == *" --weights"[\ =]* ]] || words+=(--weights none) # The two tools' defaults differ.
[[ -x $(command -v "$spark_python") ]] || fail "There is no $spark_python. Set spark_python in slurm/site.sh."
export SPARK_HOME=${spark_home:-$("$spark_python" -c 'import pyspark; print(pyspark.__path__[0])')}
host=$(hostname)
export PYSPARK_PYTHON=$spark_python SPARK_CONF_DIR=$work/conf SPARK_LOCAL_DIRS=$work/local SPARK_LOCAL_IP=$host

servers=()
stop_spark() {
  ((${#servers[@]} == 0)) || { kill "${servers[@]}" 2>/dev/null; wait "${servers[@]}"; } || true
  servers=()
}
trap 'stop_spark; rm -rf "$work"' EXIT

# await COUNT PATTERN: until the master has logged that many such lines.
await() {
  local deadline=$((SECONDS + 300)) pid
  until (($(grep --count "$2" "$results/master.log") >= $1)); do
    for pid in "${servers[@]}"; do
      kill -0 "$pid" 2>/dev/null || fail "Spark stopped. See the logs in $results."
    done
    ((SECONDS < deadline)) || fail "Spark did not start in time. See the logs in $results."
    sleep 0.5
  done
}

# Of a node's memory, its executor gets 60% and the driver 20%. Python's readers need the rest.
cores=$((ranks_per_node * threads))
mebibytes=${SLURM_MEM_PER_NODE:-$((${SLURM_MEM_PER_CPU:-0} * SLURM_CPUS_ON_NODE))}
((mebibytes > 0)) || mebibytes=$(awk '/^MemAvailable:/ { print int($2 / 1024) }' /proc/meminfo)
heap=$((mebibytes * 6 / 10))m

# Without a secret, anyone on the cluster could run code through this master.
mkdir -p "$SPARK_CONF_DIR" "$results"
chmod 700 "$SPARK_CONF_DIR"
cat >"$SPARK_CONF_DIR/spark-defaults.conf" <<END
spark.authenticate true
spark.authenticate.secret $(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')
spark.master.rest.enabled false
spark.ui.enabled false
spark.ui.killEnabled false
spark.cores.max $((nodes * cores))
spark.default.parallelism $((nodes * cores))
spark.scheduler.minRegisteredResourcesRatio 1
spark.scheduler.maxRegisteredResourcesWaitingTime 300s
spark.driver.memory $((mebibytes / 5))m
spark.driver.maxResultSize 0
spark.executor.memory $heap
spark.executor.extraJavaOptions -XX:+UseParallelGC -XX:+UseTransparentHugePages
spark.executorEnv.OPENBLAS_NUM_THREADS 1
END

: >"$results/master.log"
"$SPARK_HOME/bin/spark-class" org.apache.spark.deploy.master.Master --host "$host" --port 0 --webui-port 0 \
  &>>"$results/master.log" &
servers+=($!)
await 1 'Starting Spark master at'
master=$(grep --only-matching --max-count=1 'spark://[^ ]*' "$results/master.log")

# shellcheck disable=SC2016  # Each node expands its own name.
srun --mpi=none --ntasks="$nodes" --ntasks-per-node=1 --cpus-per-task="$cores" --kill-on-bad-exit bash -c '
  SPARK_LOCAL_IP=$(hostname) SPARK_WORKER_DIR=$0/$(hostname) exec "$@"' "$work" \
  "$SPARK_HOME/bin/spark-class" org.apache.spark.deploy.worker.Worker --cores "$cores" --memory "$heap" \
  --webui-port 0 "$master" &>"$results/workers.log" &
servers+=($!)
await "$nodes" 'Registering worker'

"$spark_python" -m zipfile -c "$work/peers.zip" "$checkout/benchmarks/peers"
"$SPARK_HOME/bin/spark-submit" --master "$master" --py-files "$work/peers.zip" --conf spark.log.level=WARN \
  "$checkout/benchmarks/peers/tools/with_spark.py" "${words[@]}" -o "$results/spark.h5" --stats "$results/spark.json"
stop_spark

eofkit "$ranks" eof "${words[@]}" --scratch "$work" -o "$results/eofkit.h5" --stats "$results/eofkit.json"

{
  PYTHONPATH=$checkout/benchmarks "$spark_python" -m peers.diff "$results/spark.h5" "$results/eofkit.h5"
  "$spark_python" "$checkout/slurm/tables.py" spark "$results/spark.json" "$results/eofkit.json"
} | tee "$results/table.txt"
