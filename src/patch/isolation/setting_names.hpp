#pragma once

#include <cstdint>
#include <string>
#include <string_view>

/// What the name of an option, a variable or a config key says about its value.
namespace ztune::isolation {

enum class SettingRole : std::uint8_t {
    none,
    /// A path that is only read, or a cache.
    input,
    /// A checkpoint to start from.
    resume,
    /// A path to which a model or another result is written.
    output,
    log,
    /// A folder for checkpoints, which a training program writes and any other program reads.
    checkpoint_folder,
    /// A model, which is usually read, but which some training programs write.
    model,
    /// A name from which many programs derive their output folder.
    run_name,
    /// A tracker's run id, for which any new value starts a new run.
    run_id,
    /// A setting that names an existing run of a tracker, or a model in its registry.
    existing_run,
    /// A setting that says whether a tracker must find an existing run.
    resume_mode,
    /// A switch that publishes the model or deletes the checkpoint that was loaded.
    side_effect,
    /// The port, or the address with the port, at which the ranks of a job meet.
    rendezvous_port,
    /// The port of a server, which may or may not be part of the job.
    port,
};

SettingRole classify_setting(std::string_view name, bool is_variable);

/// Returns a name in lower case, without its leading dashes and plus signs, and with `_` for `-`.
std::string normalize_name(std::string_view name);

/// Whether two names refer to one setting, as `--output-dir` and `train.output_dir` do.
bool is_same_setting(std::string_view one, std::string_view other);

/// Whether the name ends in a word such as "dir" or "folder".
bool is_folder_name(std::string_view name);

/// Whether a setting with this name and value names a path, unlike `--output json` or `--save 5`.
bool is_path_value(std::string_view name, std::string_view value);

/// Whether the value turns a setting off, as `false` and `none` do.
bool is_off_value(std::string_view value);

/// Whether the path has a word such as "pretrained" or "data".
bool looks_like_input(std::string_view path);
bool looks_like_model_file(std::string_view path);
bool looks_like_config_file(std::string_view path);

} // namespace ztune::isolation
