#include "patch/isolation/setting_names.hpp"

#include "util/numbers.hpp"
#include "util/regex.hpp"
#include "util/strings.hpp"

#include <array>
#include <map>

namespace ztune::isolation {
namespace {

struct NameRule {
    /// A regex for a name in lower case, with `_` before and after each word. `PLACE` stands for
    /// a word such as "dir" or "path".
    std::string_view pattern;
    SettingRole role;
    /// Whether the rule skips variables. The variable WORK_DIR usually names the code's folder.
    bool except_variables = false;
};

constexpr std::string_view path_word_regex =
    "(dir|directory|dirpath|folder|root|path|file|filename|"
    "filepath|prefix|uri|url|location|bucket)";

/// These rules are tried on the full dotted name. The first match wins.
constexpr std::array tracker_rules{
    NameRule{"_(mlflow_(\\w+_)?run_id|comet_(\\w+_)?experiment_key|comet_start_mode|aim_run_hash|"
             "registered_model_name|"
             "(clearml|trains)_(task|proc_master)_id|wandb_(resume_(id|from)|fork_from))_$",
             SettingRole::existing_run},
    NameRule{"_(wandb|swanlab|neptune|logger)_((run|custom|logger|kwargs|init|args)_)*id_$",
             SettingRole::run_id},
    NameRule{"^_(rdzv|run|tracker_run)_id_$", SettingRole::run_id, true},
    NameRule{"_(wandb|swanlab|logger)_(\\w+_)?resume_$", SettingRole::resume_mode},
    NameRule{"_(master|main_process|rdzv|rendezvous|dist|distributed|ddp|coordinator)_"
             "(port|endpoint|url|address|init_method)_$|^_init_method_$",
             SettingRole::rendezvous_port},
};

/// These rules are tried on the last part of a dotted name. The first match wins.
constexpr std::array name_rules{
    NameRule{"^_(no|skip|disable)_", SettingRole::none},
    NameRule{
        "_(push_to_(hub|hf|huggingface)|push_(model|hub)|hub_push|upload_(to_\\w+|model|"
        "checkpoints?)|publish_(model|to_\\w+)|register_model|log_model|log_artifacts|log_assets|"
        "del_local_ckpt_after_load)_$|^_(push|publish|upload)_$",
        SettingRole::side_effect},
    NameRule{"^_((server|http|api)_)?port_$", SettingRole::port},
    NameRule{"_(cache|cached|tmp|temp|tmpdir)_", SettingRole::input},
    NameRule{"^_(output|out|save|export)_(\\w+_)?PLACE_$", SettingRole::output},
    NameRule{"_(load|resume|restore|continue)_", SettingRole::resume},
    NameRule{
        "_(init|initial|pretrained|input|teacher|ref|reference|source|src|from|tokenizer|vocab|"
        "config|conf|cfg|base_model|name_or_path|warm_start|warmstart)_",
        SettingRole::input},
    NameRule{"_(output|outputs|out|save|saving|export|dump|artifacts?|default_root|default_local)_"
             "(\\w+_)?PLACE_$|_(outdir|outputdir|savedir|savepath|outfile|outpath|dirpath)_$|"
             "^_(output|out|save)_$|_(output|save)_(model|checkpoint|ckpt|weights|to)_$|"
             "_(model|checkpoint|ckpt)_(out|output|save)_$",
             SettingRole::output},
    NameRule{"^_(job_dir|work_dir)_$", SettingRole::output, true},
    NameRule{"_(data|dataset|datasets|corpus)_", SettingRole::input},
    NameRule{
        "_(logs?|logging|tensorboard|tb|results?|metrics|summary|summaries|hydra_run|hydra_sweep)_"
        "(\\w+_)?PLACE_$|_(logdir|logfile)_$",
        SettingRole::log},
    NameRule{"_(checkpoints?|ckpts?|chkpt|snapshots?|exp|experiment)_(\\w+_)?(dir|directory|folder|"
             "root)_$|^_(checkpoints|ckptdir|expdir)_$",
             SettingRole::checkpoint_folder},
    NameRule{"^_(run_dir|rundir|workdir|working_dir)_$", SettingRole::checkpoint_folder, true},
    NameRule{"_(checkpoints?|ckpt|snapshot|models?|weights)_PLACE_$|^_(checkpoint|ckpt)_$",
             SettingRole::model},
    NameRule{"^_((exp|experiment|run)_name|expname|exp_id)_$", SettingRole::run_name},
};

constexpr std::string_view non_path_values =
    "true false yes no on off none null nil auto all best last latest epoch steps json jsonl yaml "
    "text txt csv tsv table html xml markdown stdout stderr console quiet verbose - ~ ???";

/// Turns `train.outputDir` into `_train_output_dir_`.
std::string to_snake_words(std::string_view name) {
    return "_" + join(split_identifier(name), "_") + "_";
}

bool matches_rule(std::string_view pattern, const std::string& words) {
    return matches(replace_all(pattern, "PLACE", path_word_regex), words);
}

/// Returns the last part of a dotted name. A vague last part, as in `checkpoint.dir`, is returned
/// together with its parent.
std::string significant_part(std::string_view name) {
    const Strings parts = split(name, ".");
    std::string last = to_snake_words(parts.empty() ? "" : parts.back());
    if (parts.size() < 2 || !matches_rule("^_(dir|directory|folder|root|path|file|uri)_$", last)) {
        return last;
    }
    return to_snake_words(parts[0] == "hydra" ? name : parts[parts.size() - 2] + last);
}

template <typename Rules>
const NameRule* find_rule(const Rules& table, const std::string& words, bool is_variable) {
    const auto* const found = std::ranges::find_if(table, [&](const NameRule& rule) {
        return !(is_variable && rule.except_variables) && matches_rule(rule.pattern, words);
    });
    return found == table.end() ? nullptr : found;
}

} // namespace

SettingRole classify_setting(std::string_view name, bool is_variable) {
    constexpr std::size_t max_name_length = 200;
    if (name.empty() || name.size() > max_name_length) {
        return SettingRole::none;
    }
    // The result is cached, because every job of a study has the same names.
    static std::map<std::pair<std::string, bool>, SettingRole> known;
    const auto [entry, is_new] =
        known.try_emplace({std::string(name), is_variable}, SettingRole::none);
    if (is_new) {
        const NameRule* rule = find_rule(tracker_rules, to_snake_words(name), is_variable);
        rule = rule != nullptr ? rule : find_rule(name_rules, significant_part(name), is_variable);
        entry->second = rule != nullptr ? rule->role : SettingRole::none;
    }
    return entry->second;
}

std::string normalize_name(std::string_view name) {
    name.remove_prefix(std::min(name.find_first_not_of("-+"), name.size()));
    return replace_all(lower(name), "-", "_");
}

bool is_same_setting(std::string_view one, std::string_view other) {
    const std::string a = "." + normalize_name(one);
    const std::string b = "." + normalize_name(other);
    return a.size() > 1 && b.size() > 1 && (a.ends_with(b) || b.ends_with(a));
}

bool is_folder_name(std::string_view name) {
    return matches("(dir|directory|dirpath|folder|root)_$", to_snake_words(name));
}

bool is_off_value(std::string_view value) {
    return in_word_list(lower(value), "false no off 0 f n none null ~");
}

bool is_path_value(std::string_view name, std::string_view value) {
    if (trim(value).empty() || in_word_list(lower(value), non_path_values) ||
        contains(value, "\n") || is_any(value[0], "[{") || value.starts_with("/proc/") ||
        (value.starts_with("/dev/") && !value.starts_with("/dev/shm/"))) {
        return false;
    }
    return is_folder_name(name) || !parse_decimal(value);
}

bool looks_like_input(std::string_view path) {
    return matches("_(pretrained|data|dataset|datasets|cache|tokenizer|vocab|base|init)_",
                   to_snake_words(path));
}

bool looks_like_model_file(std::string_view path) {
    return matches(R"(\.(pt|pth|ckpt|bin|safetensors|h5|keras|pkl|pickle|joblib|onnx|npz|nemo|)"
                   R"(gguf|msgpack|pth\.tar)$)",
                   path);
}

bool looks_like_config_file(std::string_view path) {
    return matches(R"((?i)\.(ya?ml|json|toml|ini|cfg|conf|gin|py|sh)$)", path);
}

} // namespace ztune::isolation
