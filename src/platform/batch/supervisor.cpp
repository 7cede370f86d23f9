#include "platform/batch/format.hpp"
#include "platform/batch/job_folder.hpp"

namespace ztune::batch {
namespace {

/// The marker includes the job's id, so that a job which the script submits does not match it.
std::string job_marker(const std::string& name) {
    return shell_word(name) + ":\"${SLURM_JOB_ID-}${PBS_JOBID-}\"";
}

// Every variable has the prefix `zt_`, so that the supervisor does not overwrite one that the job
// inherits. The bits of `zt_flags` are those of `JobRecords::End::Flag`.
constexpr std::string_view claim_job_script = R"sh(
# Overwrites a file that was filled beforehand, so that the record can be saved on a full disk.
zt_record() { echo "$2" 1<>"$zt_dir/$1.new" && mv -f "$zt_dir/$1.new" "$zt_dir/$1"; }
# Sets zt_up to the node's uptime, which does not change when its clock is set.
zt_uptime() { zt_up=; [ ! -r /proc/uptime ] || read -r zt_up _ </proc/uptime; }
zt_pass() { [ -z "$zt_child" ] || kill -s "$1" "$zt_child" 2>/dev/null; }
zt_child= zt_watchdog= zt_copier= zt_flags=0
# The watchdog is a background timer. If it survives a TERM, only this shell got the signal.
trap 'zt_flags=$((zt_flags | 1)) zt_woken=1; sleep 1; ! kill -0 "$zt_watchdog" 2>/dev/null || zt_pass TERM' TERM
for zt_signal in HUP INT QUIT USR1 USR2 ALRM URG XCPU; do
  trap "zt_flags=\$((zt_flags | 2)) zt_woken=1; zt_pass $zt_signal" "$zt_signal"
done
# The watchdog sends this once the job is past its timeout, and again if the job does not end.
trap 'zt_woken=1; zt_signal=TERM; [ "$((zt_flags & 16))" = 0 ] || zt_signal=KILL
[ -z "$zt_child" ] || { zt_flags=$((zt_flags | 16)); kill -s $zt_signal -- "-$zt_child" 2>/dev/null || zt_pass $zt_signal; }' VTALRM

if ! mkdir "$zt_dir/claim" 2>/dev/null; then
  read -r zt_owner _ <"$zt_dir/claim/start" && [ "$zt_owner" = "$zt_id" ] && : >"$zt_dir/claim/requeued"
  exit 1
fi
)sh";

// Output goes through a pipe, because `echo >/dev/stderr` would truncate a file. The bytes are
// counted to detect a damaged log. Job control gives the script a separate process group that can
// be signalled, and keeps SIGINT from being ignored.
constexpr std::string_view run_job_script = R"sh(
: >>"$zt_dir/log"
printf '%100s\n' '' >"$zt_dir/end.new"
zt_pipe=${TMPDIR:-/tmp}/ztune-${zt_dir##*/}-$$
if mkfifo -m 600 "$zt_pipe" 2>/dev/null; then
  (
    trap '' TERM HUP INT QUIT USR1 USR2 ALRM XCPU
    zt_count=$(tee -a "$zt_dir/log" <"$zt_pipe" | wc -c)
    [ "$zt_count" -eq "$(wc -c <"$zt_dir/log")" ]
  ) &
  zt_copier=$!
  exec 9>"$zt_pipe"
  rm -f "$zt_pipe"
else
  exec 9>>"$zt_dir/log"
fi
zt_began=$(date +%s.%N)
zt_uptime
zt_record claim/start "$zt_id $zt_began ${zt_gpus:-0} ${zt_node:-$(uname -n)} $zt_up" || exit 1

exec 8<&0
[ -z "$BASH_VERSION" ] || set -m
(zt_first=${zt_up%.*} zt_ran=0 zt_late=0
while sleep 5; kill -0 "$$"; do
  zt_uptime
  echo "$(date +%s.%N) $zt_up" 1<>"$zt_dir/claim/heartbeat"
  if [ -n "$zt_up" ]; then zt_ran=$((${zt_up%.*} - zt_first)); else zt_ran=$((zt_ran + 5)); fi
  read -r zt_limit <"$zt_dir/timeout" && zt_timeout=$zt_limit
  if [ "$zt_late" != 0 ] || [ "$zt_ran" -gt "${zt_timeout:-$zt_ran}" ]; then
    [ "$((zt_late += 1))" = 2 ] || kill -s VTALRM "$$"
  fi
done) >/dev/null 2>&1 8<&- 9>&- &
zt_watchdog=$!
([ "$((zt_flags & 1))" = 0 ] && exec "$@") <&8 >&9 2>&9 8<&- 9>&- &
zt_child=$!
set +m
exec 9>&-
while zt_woken=; wait "$zt_child"; zt_code=$?; [ "$zt_code" -gt 128 ] && [ -n "$zt_woken" ]; do :; done
# bash can lose the code of a child that ends just as a signal comes.
[ "$zt_code" -ge 0 ] || zt_code=143 zt_flags=$((zt_flags | 1))
zt_ended=$(date +%s.%N) zt_group=$zt_child zt_child=
zt_uptime
)sh";

// The wait is limited, because processes that the job left behind may keep the pipe open for ever.
constexpr std::string_view record_end_script = R"sh(
zt_tries=0
while [ -n "$zt_copier" ] && [ "$((zt_tries += 1))" -le 60 ]; do
  [ "$zt_tries" != 40 ] || kill -s TERM -- "-$zt_group" 2>/dev/null
  kill -0 "$zt_copier" 2>/dev/null || { wait "$zt_copier" || zt_flags=$((zt_flags | 4)); break; }
  sleep 0.05
done
! zt_preempted || zt_flags=$((zt_flags | 8))
zt_record end "$zt_code $zt_flags $zt_ended $(wc -c <"$zt_dir/log") $zt_up"
kill -s TERM -- "-$zt_watchdog" "$zt_watchdog" "-$zt_group" 2>/dev/null
[ "$((zt_flags & 1))" = 0 ] || [ "$zt_code" = 0 ] || { trap - TERM; kill -s TERM "$$"; }
exit "$zt_code"
)sh";

} // namespace

// Only bash passes on exported functions and has job control without a terminal.
std::string exec_supervisor_line(const std::string& name, const std::string& folder) {
    return fmt::format("[ \"${{ZTUNE_BATCH_JOB-}}\" = {} ] || "
                       "exec \"$(command -v bash || echo /bin/sh)\" {}\n",
                       job_marker(name), shell_word(folder + "/supervise"));
}

std::string supervisor_script(SchedulerKind kind, const std::string& name,
                              const std::string& folder, const Json& job) {
    const Strings interpreter = interpreter_of(kind, job);
    return fmt::format(
        "set +eu\nexport ZTUNE_BATCH_JOB={}\nzt_dir={}\n"
        "set -- {} \"$zt_dir/job.sh\" {}\n{}{}{}{}",
        job_marker(name), shell_word(folder),
        interpreter.empty() ? "\"${BASH:-/bin/sh}\"" : shell_words(interpreter),
        shell_words(job["args"].texts()),
        scheduler_of(kind).supervisor_setup_script(JobOptions(kind, job), exported_names(job)),
        claim_job_script, run_job_script, record_end_script);
}

} // namespace ztune::batch
