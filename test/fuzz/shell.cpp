// The input is a local job's script.
#include "patch/exit_status.hpp"
#include "patch/patch.hpp"
#include "patch/shell/trace.hpp"
#include "platform/local/format.hpp"
#include "platform/registry.hpp"
#include "target.hpp"

void ztune::fuzz(std::string_view input) {
    static const Patch patch = parse_spec({"/spec.yaml", R"(
job: {local: {command: x}}
parameters: {v: [1]}
objective: {source: duration, direction: minimize}
patch:
  env: {B: '${{ v }}', C: null}
  command: {set: {--lr: '${{ v }}', --new: 1, --amp: false, a.b: 2}}
)"})
                                   .patch;
    const local::LocalFormat format;
    Json job = apply_patch(patch, format, Json::object({{"command", input}}), true,
                           {{{"v", Value::from_text("0.5")}}})
                   .job;
    insist(contains(job["command"].text(), "--new"), "an edit that is accepted is made");
    unrefused("capturing the exit status refuses no job",
              [&] { return capture_exit_status(format, {&patch, "job", {}}, job); });
    unrefused("an edited script can be read",
              [&] { return shell::trace_process(format.processes(job).at(0)); });
}
