#!/usr/bin/env bash
# What the job scripts share. The settings are in site.sh.
checkout=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=slurm/site.sh
source "$checkout/slurm/site.sh"

# One rank for each CPU, unless sbatch was told otherwise.
nodes=$SLURM_JOB_NUM_NODES
threads=${SLURM_CPUS_PER_TASK:-1}
ranks=${SLURM_NTASKS:-$((nodes * ${SLURM_NTASKS_PER_NODE:-$((SLURM_CPUS_ON_NODE / threads))}))}
ranks_per_node=$(((ranks + nodes - 1) / nodes))

# A requeued job keeps its number, and so these folders.
work=$scratch/eofkit-$SLURM_JOB_ID.scratch
results=$SLURM_SUBMIT_DIR/eofkit-$SLURM_JOB_ID

fail() {
  echo "$*" >&2
  exit 2
}

# eofkit RANKS ARGUMENT...: runs the program on as few nodes as hold that many ranks, and passes SIGUSR1 on to it.
eofkit() {
  local count=$1 pid status
  case $launcher in
  srun)
    srun --mpi="$mpi_plugin" --nodes=$(((count + ranks_per_node - 1) / ranks_per_node)) --ntasks="$count" \
      --cpus-per-task="$threads" --kill-on-bad-exit "$program" "${@:2}" &
    ;;
  mpirun) mpirun -n "$count" --bind-to none --map-by "ppr:$ranks_per_node:node" "$program" "${@:2}" & ;;
  *) fail "The launcher must be srun or mpirun, not $launcher." ;;
  esac
  pid=$!
  trap 'signalled=1; echo "Asking eofkit to save and stop." >&2; kill -USR1 "$pid" || true' USR1
  # A signal ends the wait, but not the launcher.
  while signalled=0; do
    wait "$pid" && status=0 || status=$?
    ((signalled && status > 128)) || break
  done
  trap '' USR1
  return "$status"
}

# restartable COMMAND ARGUMENT...: runs it on all ranks with a checkpoint, and requeues the job if it stops early.
restartable() {
  local words=("$@") status=0
  [[ " $* " == *" --checkpoint"[\ =]* ]] || words+=(--checkpoint "$work/checkpoint")
  [[ " $* " == *" --scratch"[\ =]* ]] || words+=(--scratch "$work")
  mkdir -p "$work"
  eofkit "$ranks" "${words[@]}" || status=$?
  if ((status == 75 && ${SLURM_RESTART_COUNT:-0} < most_requeues)); then
    echo "Requeueing job $SLURM_JOB_ID." >&2
    scontrol requeue "$SLURM_JOB_ID"
  else
    find "$work" -type d -empty -delete
    [[ ! -d $work/checkpoint ]] || echo "To resume, submit the same with --checkpoint $work/checkpoint" >&2
  fi
  return "$status"
}

# scaling strong|weak SHAPE [RANKS...]: times 20 modes of a planted field. A weak series has a level for each rank.
scaling() {
  local kind=$1 shape=$2 counts=("${@:3}") count stats=()
  local planted=(--land 0.3 --noise 0.01 -k 60 -q -o "$work/field.nc")
  if ((${#counts[@]} == 0)); then
    for ((count = ranks; count > 0 && ${#counts[@]} < 5; count /= 2)); do counts=("$count" "${counts[@]}"); done
  fi
  for count in "${counts[@]}"; do
    [[ $count =~ ^[1-9][0-9]*$ && $count -le $ranks ]] || fail "Each number of ranks must be 1 to $ranks, not $count."
  done
  mkdir -p "$work" "$results"
  trap 'rm -rf "$work"' EXIT

  [[ $kind == weak ]] || eofkit "$ranks" synth --shape "$shape" "${planted[@]}" >/dev/null
  for count in "${counts[@]}"; do
    [[ $kind == strong ]] || eofkit "$count" synth --shape "$shape,depth=$count" "${planted[@]}" >/dev/null
    stats+=("$results/$count.json")
    eofkit "$count" eof "$work/field.nc" -k 20 -q -o "$work/modes.nc" --stats "${stats[-1]}" >"$results/$count.txt"
  done
  python3 "$checkout/slurm/tables.py" "$kind" "${stats[@]}" | tee "$results/table.txt"
}
