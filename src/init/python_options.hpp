#pragma once

#include "init/job_settings.hpp"

namespace ztune::init {

/// Adds what a Python program's `add_argument` and `click.option` calls tell: the long names of the
/// short options in `settings`, and the numeric defaults of those that it lacks. `file` names the
/// program in comments.
void add_python_options(std::string_view source, const std::string& file,
                        std::vector<Setting>& settings);

} // namespace ztune::init
