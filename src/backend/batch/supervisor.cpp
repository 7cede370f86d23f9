#include "backend/batch/supervisor.hpp"

#include "backend/batch/scheduler.hpp"

#include <fmt/core.h>

namespace ztune::batch {
namespace {

// Output goes through a pipe, since `echo >/dev/stderr` would empty a file. A shell starts what it
// does not wait for with SIGINT and SIGQUIT ignored, which the `trap -` undoes.
constexpr std::string_view supervision = R"sh(
record() { echo "$2" >"$folder/$1.new" && mv -f "$folder/$1.new" "$folder/$1"; }
child= disturbed=0 woken=
pass() { woken=1; [ -z "$child" ] || kill -s "$1" "$child" 2>/dev/null; }
trap 'disturbed=1; pass TERM' TERM
for signal in HUP INT QUIT USR1 USR2 ALRM URG XCPU; do trap "pass $signal" "$signal"; done

if ! mkdir "$folder/claim" 2>/dev/null; then
  read -r owner _ <"$folder/claim/start" && [ "$owner" = "$id" ] && : >"$folder/claim/requeued"
  exit 1
fi
: >>"$folder/log"
pipe=${TMPDIR:-/tmp}/ztune-$ZTUNE_BATCH_JOB-$$ copier=
if mkfifo -m 600 "$pipe" 2>/dev/null; then
  (trap '' TERM HUP INT QUIT USR1 USR2 ALRM XCPU; exec cat <"$pipe" >>"$folder/log") &
  copier=$!
  exec 9>"$pipe"
  rm -f "$pipe"
else
  exec 9>>"$folder/log"
fi
record claim/start "$id $(date +%s.%N) ${gpus:-0} ${node:-$(uname -n)}" || exit 1

exec 8<&0
(trap - INT QUIT; [ "$disturbed" = 0 ] && exec "$@") <&8 >&9 2>&9 8<&- 9>&- &
child=$!
exec 9>&-
while woken=; wait "$child"; code=$?; [ "$code" -gt 128 ] && [ -n "$woken" ]; do :; done
ended=$(date +%s.%N) child= tries=0

# What the job has left behind may hold the pipe for ever.
while [ -n "$copier" ] && [ "$((tries += 1))" -le 60 ]; do
  kill -0 "$copier" 2>/dev/null || { wait "$copier" || disturbed=1; break; }
  sleep 0.05
done
record end "$code $disturbed $ended $(wc -c <"$folder/log")"
[ "$disturbed" = 0 ] || [ "$code" = 0 ] || { trap - TERM; kill -s TERM "$$"; }
exit "$code"
)sh";

} // namespace

// Only bash hands on exported functions.
std::string handover_line(const std::string& job, const std::string& folder) {
    return fmt::format("[ \"${{ZTUNE_BATCH_JOB-}}\" = {} ] || exec \"${{BASH:-/bin/sh}}\" {}\n",
                       word(job), word(folder + "/supervise"));
}

std::string supervisor_text(Kind kind, const std::string& job, const std::string& folder,
                            const Json& definition) {
    const Strings interpreter = read_header(kind, definition["script"].text()).interpreter;
    return fmt::format(
        "set +eu\nexport ZTUNE_BATCH_JOB={}\nfolder={}\n"
        "set -- {} \"$folder/job.sh\" {}\n{}{}",
        word(job), word(folder), interpreter.empty() ? "\"${BASH:-/bin/sh}\"" : words(interpreter),
        words(definition["args"].texts()), scheduler_of(kind).self_description(), supervision);
}

} // namespace ztune::batch
