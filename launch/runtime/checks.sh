# shellcheck shell=bash disable=SC2034,SC2154
# What a job must decide without Python: whether a gate holds the other runs back, and what a profiler left.

pf_unread=$'\001' # stands for the lines of a file that bash cannot read

# The lines of a run's output that may match a pattern. grep only makes it quicker.
pf_lines() { # FOLDER PATTERN
  local file name
  for file in "$1"/*; do
    for name in run.json "${inputs[@]}"; do [[ $file != "$run_dir/$name" ]] || continue 2; done
    case ${file#"$run_dir"/} in perf.[0-9]* | ncu.[0-9]* | rocprof.[0-9]*) continue ;; esac
    if [[ -L $file ]]; then
      continue
    elif [[ -d $file ]]; then
      pf_lines "$file" "$2"
    elif [[ $file == *.gz || $file == *.bz2 || $file == *.xz || $file == *.zst ]]; then
      echo "$pf_unread"
    elif [[ -f $file ]]; then
      if command -v grep >/dev/null; then
        tr -d '\000\r' <"$file" | grep -aE -e "$2" -e $'\e'
      else
        tr -d '\000\r' <"$file"
        echo
      fi
    fi
  done
}

# pf_check METRIC LIMITS (PATTERN GROUP LOW HIGH)...: fails if a value is out of its range, or if there is none.
pf_check() {
  local LC_ALL=C metric=$1 limits=$2 line value seen='' colour=$'^(.*)\e\\[[0-9;]*[A-Za-z](.*)$'
  for ((; $# > 2; )); do
    while IFS= read -r line; do
      while [[ $line =~ $colour ]]; do line=${BASH_REMATCH[1]}${BASH_REMATCH[2]}; done
      [[ $line != "$pf_unread" ]] || seen=1
      [[ $line =~ $3 ]] || continue
      seen=1
      read -r value <<<"${BASH_REMATCH[$4]}"
      pf_may_pass "$value" "$line" "$5" "$6" && continue
      message="$metric is out of its limits ($limits) in: $line"
      return 1
    done < <(pf_lines "$run_dir" "$3")
    shift 4
  done
  [[ $seen ]] && return
  message="$metric was not reported"
  return 1
}

# pf_may_pass VALUE LINE LOW HIGH: fails only for a value that is certainly out of its range.
# `units` has (SPELLINGS LOW HIGH) for each unit that may be printed after the value.
pf_may_pass() {
  local low=$3 high=$4 index number attached last anywhere
  local form='^([-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eEdD][-+]?[0-9]+)?)([^0-9,;.]*)[,;]?$'
  [[ ! $1 =~ ^[-+]?(nan|NaN|NAN|inf|Inf|INF)$ ]] || return 1
  [[ $1 =~ $form ]] || return 0
  number=${BASH_REMATCH[1]} attached=${BASH_REMATCH[4]}
  for ((index = 0; index < ${#units[@]}; index += 3)); do
    last="^[[:space:]]*[[(]?(${units[index]})[])]?[.]?[[:space:]]*\$"
    anywhere="(^|[^A-Za-z])(${units[index]})([^A-Za-z]|\$)"
    if [[ ${attached:-${2#*"$1"}} =~ $last ]]; then
      low=${units[index + 1]} high=${units[index + 2]} attached=''
      break
    fi
    [[ ! $2 =~ $anywhere ]] || return 0
  done
  [[ $attached ]] || printf '%s\n' "$low" "${number/[dD]/e}" "$high" | LC_ALL=C sort -gsc 2>/dev/null
}

# The gate's own verdict is left to perflake, which reads its output as ingest does.
pf_judge_gate() {
  local message='' units=()
  "$checks" && return
  pf_say "the gate holds the other runs back: $message"
  mkdir "$run_dir/.claim/held"
  pf_failed=1
}

# Where perf is missing or forbidden, a run goes ahead without it and says so.
pf_try_profiler() {
  local said
  [[ $profiler == perf && $pf_perf_works != "${profile[*]}" ]] || return 0
  if said=$(LC_ALL=C "${profile[@]}" -o /dev/null -- true 2>&1); then
    pf_perf_works=${profile[*]}
  elif [[ $profiler_required ]] || "${profile[0]}" stat -o /dev/null -- true >/dev/null 2>&1; then
    fault=profiler_failed message="perf does not run: ${said:0:300}"
    return 1
  else
    unprofiled="perf is not allowed to count here"
    command -v "${profile[0]}" >/dev/null || unprofiled="perf is not installed"
    profiler=''
  fi
}

# A GPU profiler's exit status says little, so look at what it wrote.
pf_judge_ncu() {
  local report said reports=''
  said=$(tail -c 20000 "$run_dir/stderr" && cat "$run_dir"/ncu.*.log 2>/dev/null)
  said=${said//==ERROR== The application returned/}
  for report in "$run_dir"/ncu.*.ncu-rep*; do
    [[ -s $report ]] || continue
    reports=1
    if ! (pf_enter && LC_ALL=C "${profile[0]}" --import "$report" --csv --page raw --print-units base) \
      >"$pf_scratch.csv" || ! mv -f "$pf_scratch.csv" "${report%.ncu-rep*}.csv"; then
      [[ $fault ]] || fault=profiler_failed message="ncu could not export ${report##*/}"
    fi
  done
  [[ $fault != timeout ]] || return
  if [[ $said == *ERR_NVGPUCTRPERM* ]]; then
    fault=no_counter_permission message="ncu may not read the GPU's counters (ERR_NVGPUCTRPERM)"
  elif [[ $said == *'==ERROR== LaunchFailed'* ]]; then
    fault=gpu_fault message="a kernel failed under ncu (LaunchFailed)"
  elif [[ $said == *'==ERROR== '* && $fault != segfault ]]; then
    said=${said#*==ERROR== }
    fault=profiler_failed message="ncu: ${said%%$'\n'*}"
  elif [[ ! $fault && ! $reports ]]; then
    fault=kernel_not_launched message="the program ended without launching the kernel"
  fi
}

pf_judge_rocprof() {
  local file
  [[ ! $fault ]] || return
  for file in "$run_dir"/rocprof.*/{,*/,*/*/}*counter_collection.csv; do
    [[ -f $file ]] && (($(wc -l <"$file") > 1)) && return
  done
  fault=kernel_not_launched message="the program ended, and rocprof counted no launch of the kernel"
}
