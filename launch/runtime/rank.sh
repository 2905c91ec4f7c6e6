#!/usr/bin/env bash
# What the launcher starts for each rank. It restores the rank's environment, gives it its GPUs and NUMA node,
# and runs it under the profiler.
run_dir=$1 launched=$2 gpu_variable=$3 unwanted=$6 script=$7 profiler=$8
read -ra gpu_map <<<"$4"
read -ra numa_map <<<"$5"
shift 8

die() {
  echo "perflake: $*" >&2
  exit 126
}

ranks='' node_gpus=''
# shellcheck source=/dev/null
[[ ! -f $run_dir/.claim/rank ]] || source "$run_dir/.claim/rank"

# An MPI library that finds no launcher of its kind runs alone, as rank 0 of 1, and exits with 0. So each
# kind that this launcher does not serve gets a decoy, which makes MPI_Init fail and leaves a trace.
# A program without MPI notices nothing.
if ((ranks > 1)) && [[ ! $PERFLAKE_SEPARATE_RANKS ]]; then
  if [[ ! $PMI_FD$PMI_PORT$PMI_RANK ]] && exec 199>>"$run_dir/.claim/pmi"; then
    export PMI_FD=199 # MPICH and its kin
  fi
  if [[ ! $PMIX_NAMESPACE$PMIX_RANK$OMPI_COMM_WORLD_RANK ]]; then
    export OMPI_MCA_accelerator=perflake_wrong_mpi # Open MPI 5, which needs PMIx
    # Older ones can use Slurm's PMI, and stop by themselves if it is missing, but not under MPICH's mpiexec.
    [[ ! $MPI_LOCALRANKID ]] || export OMPI_MCA_pml=perflake_wrong_mpi
  fi
fi

# The job may hold more GPUs than this run is labelled with, and many programs use all that they see.
if [[ $node_gpus ]]; then
  limited=''
  for variable in CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES GPU_DEVICE_ORDINAL ZE_AFFINITY_MASK; do
    [[ ${!variable+set} ]] || continue
    IFS=, read -ra visible <<<"${!variable}"
    ((ranks > 1 || ${#visible[@]} >= node_gpus)) || die "$variable shows ${#visible[@]} of the run's $node_gpus GPUs"
    printf -v limited '%s,' "${visible[@]:0:node_gpus}"
    export "$variable=${limited%,}"
  done
  if [[ ! $limited ]]; then
    for ((index = 0; index < node_gpus; index++)); do limited+=$index,; done
    export CUDA_VISIBLE_DEVICES=${limited%,} # HIP reads it too
  fi
fi

rank=0 local_rank=0
if ((launched)); then
  # Slurm's come last: under mpiexec they number its helpers, not the ranks.
  rank=${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-${PMIX_RANK:-${PALS_RANKID:-${FLUX_TASK_RANK:-$SLURM_PROCID}}}}}
  local_rank=${OMPI_COMM_WORLD_LOCAL_RANK:-${MPI_LOCALRANKID:-${PALS_LOCAL_RANKID:-${FLUX_TASK_LOCAL_ID:-$SLURM_LOCALID}}}}
fi
[[ $rank || ! $profiler ]] || die "the launcher does not say which rank this is, so ranks would share one file"

bind=()
[[ $local_rank ]] || ((${#gpu_map[@]} + ${#numa_map[@]} == 0)) || die "the launcher gives no local rank to bind by"
if ((${#gpu_map[@]})); then
  [[ ${gpu_map[local_rank]} ]] || die "binding.gpus has no entry for local rank $local_rank"
  # shellcheck disable=SC2086
  unset $unwanted
  export "$gpu_variable=${gpu_map[local_rank]}"
fi
if ((${#numa_map[@]})); then
  [[ ${numa_map[local_rank]} ]] || die "binding.numa has no entry for local rank $local_rank"
  bind=(numactl -m "${numa_map[local_rank]}" -N "${numa_map[local_rank]}")
fi

case $profiler in
  perf)
    # perf writes in the C locale, and the program keeps its own. perf exits with 0 when its child dies
    # of a signal, so the shell stays to turn that into an exit status.
    if [[ ${LC_ALL+set} ]]; then printf -v locale 'LC_ALL=%q' "$LC_ALL"; else locale='unset LC_ALL'; fi
    export PERFLAKE_COMMAND="unset PERFLAKE_COMMAND; $locale; $script"
    # shellcheck disable=SC2016
    LC_ALL=C exec "${bind[@]}" "$@" -o "$run_dir/perf.$rank" -- \
      bash -e -o pipefail -c 'eval "$PERFLAKE_COMMAND"; exit'
    ;;
  ncu)
    # ncu reports a child that died of signal 11 as one that exited with 11, so the shell stays here too.
    printf -v script 'eval %q; exit' "$script"
    # % starts a macro in the report's name.
    set -- "$@" --force-overwrite --log-file "$run_dir/ncu.$rank.log" --export "${run_dir//%/%%}/ncu.$rank.ncu-rep"
    ;;
  rocprof)
    # shellcheck source=/dev/null
    source "${BASH_SOURCE[0]%/*}/amd_counters.sh"
    pf_with_amd_counters "$run_dir/.counters.$rank.txt" "$launched" "$@"
    # shellcheck disable=SC2154
    set -- "${words[@]}" --output-directory "$run_dir/rocprof.$rank" --
    ;;
  *) set -- ;;
esac
exec "${bind[@]}" "$@" bash -e -o pipefail -c "$script"
