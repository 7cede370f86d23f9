#pragma once

#include "patch/shell/editor.hpp"
#include "patch/status/watched_programs.hpp"

namespace ztune {

/// The edits that make one process's script report the failures that it would otherwise hide.
struct StatusEdits {
    shell::Editor editor;
    /// The paths of the nodes that are edited.
    std::vector<shell::NodePath> edited_paths;
    /// Every failure of a watched program now ends the job or is reported.
    bool complete = true;
};

StatusEdits plan_status_edits(const shell::Trace& trace, const std::vector<WatchedProgram>& watched,
                              const std::string& job_name, bool brief);

} // namespace ztune
