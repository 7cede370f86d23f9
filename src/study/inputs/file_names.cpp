#include "study/inputs/file_names.hpp"

#include "util/strings.hpp"

namespace ztune::inputs {
namespace {

constexpr std::string_view config_extensions =
    "yaml yml toml ini cfg conf config gin json json5 jsonnet hocon env args flags properties "
    "prototxt pbtxt";
constexpr std::string_view script_extensions = "py sh bash r jl js mjs lua pl rb awk";

constexpr std::string_view config_words =
    "config configs configuration conf cfg settings params parameters hparams hyperparams "
    "hyperparameters hyp args arguments flags flagfile options opts recipe recipes deepspeed gin";
/// The config words that also settle the role of a JSON or text file. With any other word, as in
/// `params.json`, such a file is often a record that each job appends to.
constexpr std::string_view strong_config_words =
    "config configs configuration conf cfg flagfile deepspeed gin";
constexpr std::string_view writing_words =
    "o of out output outputs outfile save saved dump write export dest destination target";
constexpr std::string_view output_words =
    "log logs logfile result results metric metrics score scores summary report stats history "
    "predictions preds best last latest state status progress cache trace profile counter "
    "count counts leaderboard scoreboard ledger journal timings tried seen visited";
constexpr std::string_view checkpoint_words = "checkpoint checkpoints ckpt resume restore weights";
constexpr std::string_view credential_words =
    "secret secrets token tokens credential credentials key keys auth password kubeconfig netrc";
/// These words count only for JSON and plain text. A YAML file such as `data.yaml` describes data.
constexpr std::string_view data_words =
    "data dataset datasets train training val valid validation dev test eval input inputs corpus "
    "vocab tokenizer annotations ann labels manifest index prompts samples examples split splits";

constexpr std::string_view system_folders = "/bin/ /sbin/ /lib/ /etc/ /dev/ /proc/ /sys/ /usr/bin/ "
                                            "/usr/sbin/ /usr/lib/ /usr/share/ /usr/local/bin/";
constexpr std::string_view environment_folders =
    "/site-packages/ /dist-packages/ /etc/profile.d/ /.venv/ /venv/ /.local/bin/";
constexpr std::string_view login_files = ".bashrc .bash_profile .profile .zshrc activate";

bool has_word(std::string_view name, std::string_view list) {
    return any_in_word_list(split(lower(name), "-_.+/:0123456789"), list);
}

bool is_never_config(std::string_view name) {
    return has_word(name, writing_words) || has_word(name, credential_words);
}

bool is_result_name(std::string_view name) {
    return has_word(name, output_words) || has_word(name, checkpoint_words);
}

std::string_view folder_name(std::string_view path) {
    return base_name(
        path.substr(0, path.size() - std::min(path.size(), base_name(path).size() + 1)));
}

} // namespace

bool has_extension(std::string_view path, std::string_view extensions) {
    const std::string_view name = base_name(path);
    return contains(name, ".") && in_word_list(lower(name.substr(name.rfind('.') + 1)), extensions);
}

std::optional<FileRole> role_by_name(std::string_view option, std::string_view path) {
    const std::string_view name = base_name(path);
    const bool is_plain = has_extension(name, "txt") || !contains(name, ".");
    const bool is_script = has_extension(name, script_extensions);
    if (is_never_config(option) ||
        !(is_plain || is_script || has_extension(name, config_extensions))) {
        return std::nullopt;
    }
    const bool may_be_data = is_plain || has_extension(name, "json");
    const std::string_view stem = name.substr(0, name.rfind('.'));
    const bool is_sure = !may_be_data || has_word(option, strong_config_words) ||
                         has_word(stem, strong_config_words) ||
                         has_word(folder_name(path), strong_config_words);
    const FileRole config = is_sure ? FileRole::config : FileRole::possible_output;
    if (has_word(option, config_words)) {
        return config;
    }
    if (is_result_name(option) || has_word(name, credential_words)) {
        return std::nullopt;
    }
    if (is_script) {
        return FileRole::config;
    }
    if (is_never_config(stem) || is_result_name(stem) ||
        (may_be_data && has_word(option, data_words))) {
        return std::nullopt;
    }
    if (has_word(stem, config_words) || has_word(folder_name(path), config_words)) {
        return config;
    }
    const bool is_data = has_word(stem, data_words) || has_word(folder_name(path), data_words);
    return is_plain || (may_be_data && is_data) ? std::nullopt
                                                : std::optional(FileRole::possible_output);
}

bool is_named_as_config(std::string_view path) {
    return has_word(base_name(path), config_words) || has_word(folder_name(path), config_words);
}

bool is_output_option(std::string_view option) {
    return has_word(option, writing_words);
}

bool is_installed(std::string_view path) {
    return in_word_list(base_name(path), login_files) ||
           std::ranges::any_of(
               split(system_folders, " "),
               [&](const std::string& folder) { return path.starts_with(folder); }) ||
           std::ranges::any_of(split(environment_folders, " "),
                               [&](const std::string& folder) { return contains(path, folder); });
}

} // namespace ztune::inputs
