#include "patch/isolation/outputs.hpp"

#include "patch/isolation/parent_folders.hpp"
#include "patch/isolation/utilities.hpp"
#include "util/files.hpp"
#include "util/matching.hpp"

#include <fmt/core.h>

#include <set>

namespace ztune::isolation {
namespace {

using Kind = Mention::Kind;

/// In a part of a path that only the running job knows, these show that it is new for each job.
constexpr const char* unique_expansion =
    R"(\x01[<>]\(|\x01[^\x03]*(mktemp|uuid|(?i:job_?id|pod_?(name|uid))|^\$\$|\$\$\x03|\$(AIP|SM|AZURE\w*)_))";

bool is_new_for_each_job(const Mention& mention, const std::string& key, const Request& request) {
    // Hydra and Azure ML fill in `${...}`, here with a path that is isolated in its own right.
    const std::string reference = captured(R"(^['"]?\$\{+(?:oc\.env:)?([\w.:]+))", mention.text);
    return contains(key, request.job_name) || matches(unique_expansion, key) ||
           matches("^(hydra:|outputs\\.)", reference) ||
           (role_of(reference, false) >= Role::output &&
            role_of(reference, false) <= Role::checkpoint_folder);
}

std::size_t extension_length(const std::string& key, const Mention& mention, const Site& site) {
    std::error_code ignored;
    if (names_folder(mention.name) || mention.text.ends_with('/') ||
        (site.is_here && key.starts_with('/') && fs::is_directory(key, ignored))) {
        return 0;
    }
    return captured(R"([^./]((?:\.(?:tar|pth))?\.[A-Za-z]\w{0,11})$)", base_name(key)).size();
}

/// Whether the program declares the option with a fixed set of values.
bool has_choices(std::string_view source, std::string_view option) {
    const std::size_t at = std::min(source.find(fmt::format("'{}'", option)),
                                    source.find(fmt::format("\"{}\"", option)));
    return at != std::string_view::npos &&
           matches(R"(\A[^()]*\bchoices\s*=)", source.substr(at, 300));
}

/// Whether the program loads from the option's value, and does nothing else with it but test it.
bool is_only_loaded(std::string_view source, std::string_view option) {
    const std::string attribute = "." + plain_name(option);
    bool is_loaded = false;
    for (const std::string& line : contains(source, attribute) ? split(source, "\n") : Strings()) {
        if (!contains(line, attribute)) {
            continue;
        }
        if (matches("(?i)save|dump|write|makedirs|mkdir", line) ||
            !matches(R"(load|from_pretrained|^\s*(el)?if |print\()", line)) {
            return false;
        }
        is_loaded = is_loaded || matches("load|from_pretrained", line);
    }
    return is_loaded;
}

class WriteFinder {
public:
    WriteFinder(const Job& job, const Scan& scan, const Request& request)
        : job_(&job), scan_(&scan), request_(&request) {
        for (const Mention& mention : scan.mentions()) {
            if (mention.role == Role::output && is_path_value(mention.name, mention.text)) {
                with_output_.insert(mention.command);
            }
        }
    }

    Writes find() && {
        const std::vector<Mention>& mentions = scan_->mentions();
        std::ranges::transform(mentions, std::back_inserter(writes_.access),
                               [&](const Mention& mention) { return access_of(mention); });
        std::vector<Write> sources;
        for (std::size_t i = 0; i < mentions.size(); ++i) {
            if (writes_.access[i] != Access::writes || mentions[i].text.empty()) {
                continue;
            }
            const Write write{i, scan_->key_of(mentions[i])};
            if (mentions[i].kind == Kind::variable && is_only_read(write)) {
                writes_.access[i] = Access::unknown;
                continue;
            }
            writes_.all.push_back(write);
            if (scan_->is_isolated(mentions[i].slot) && is_result(mentions[i], write.key)) {
                sources.push_back(write);
            }
        }
        for (const Write& write : writes_.all) {
            if (is_copy_of_result(write, sources)) {
                sources.push_back(write);
            }
        }
        std::ranges::stable_sort(sources, {}, [](const Write& one) { return one.key.size(); });
        for (const Write& write : sources) {
            add_output(write);
        }
        widen_outputs(*scan_, *request_, writes_);
        return std::move(writes_);
    }

private:
    [[nodiscard]] Access access_of_setting(const Mention& mention) const {
        const bool has_output = with_output_.contains(mention.command);
        // An option such as `-o` or `--project` tells by its value that it is an output.
        const bool has_telling_value =
            mention.kind == Kind::argument && mention.role == Role::none &&
            mention.command->trains &&
            (mention.name == "-o"
                 ? matches(R"([/.]|(?i)out|ckpt|checkpoint|run)", mention.text)
                 : !has_output && matches("(?i)(dir|folder|root|project)$", mention.name) &&
                       matches(R"((?i)(^|/)(runs|ckpts?|checkpoints?|outputs?)(/[^/]*){0,2}$)",
                               mention.text));
        if (is_written(has_telling_value ? Role::output : mention.role, mention.name, mention.text,
                       mention.command, has_output) &&
            !is_downloaded(mention)) {
            return Access::writes;
        }
        return mention.role >= Role::input && mention.role <= Role::model ? Access::reads
                                                                          : Access::unknown;
    }

    /// Whether a path that may be an input is one that an earlier utility fetches.
    [[nodiscard]] bool is_downloaded(const Mention& mention) const {
        return (mention.role == Role::model || mention.role == Role::checkpoint_folder) &&
               std::ranges::any_of(scan_->mentions(), [&](const Mention& one) {
                   return one.text == mention.text && one.kind == Kind::argument &&
                          runs_before(one.command, mention.command) &&
                          matches("^(wget|curl|(hf|huggingface-cli) download|git clone) ",
                                  one.command->line());
               });
    }

    [[nodiscard]] Access access_of(const Mention& mention) const {
        if (mention.kind == Kind::launcher_option || mention.is_switch) {
            return Access::inspects;
        }
        if (contains(mention.redirection, ">")) {
            const bool is_descriptor = mention.redirection == ">&" && mention.text.size() == 1;
            return is_descriptor ? Access::inspects : Access::writes;
        }
        if (mention.kind == Kind::other) {
            const bool is_code = mention.text.ends_with(".py") || mention.text.ends_with(".sh");
            return is_code ? Access::reads : Access::inspects;
        }
        if (mention.kind != Kind::argument) {
            return access_of_setting(mention);
        }
        if (const Utility* const utility = utility_of(*mention.command)) {
            return mention.field == target_field(*mention.command) ? utility->target
                                                                   : utility->operands;
        }
        return is_setting(mention) ? access_of_setting(mention) : Access::inspects;
    }

    /// Whether it is something that the user's own program is told, and not a utility's operand.
    static bool is_setting(const Mention& mention) {
        return mention.kind == Kind::variable || mention.kind == Kind::config ||
               (mention.kind == Kind::argument && utility_of(*mention.command) == nullptr &&
                (!mention.command->is_utility() || mention.command->invocation->followed));
    }

    /// A variable's name is a weaker sign than the option that it is passed to.
    [[nodiscard]] bool is_only_read(const Write& variable) const {
        const Mention& own = scan_->mentions()[variable.mention];
        if (is_wholly_unknown(variable.key) || (own.exported && own.role == Role::output)) {
            return is_wholly_unknown(variable.key);
        }
        bool is_read = false;
        for (std::size_t i = 0; i < writes_.access.size(); ++i) {
            const Mention& other = scan_->mentions()[i];
            if (other.kind != Kind::variable && is_setting(other) && other.command == own.command &&
                other.text == own.text) {
                if (writes_.access[i] == Access::writes) {
                    return false;
                }
                is_read = is_read || writes_.access[i] == Access::reads;
            }
        }
        return is_read;
    }

    /// Besides what a program is told to write, a file counts that `>` or `tee` fills for a later
    /// step, or with the training program's output. Two trials at once would otherwise read each
    /// other's. One that is appended to, or that only a utility writes, is the job's own record.
    [[nodiscard]] bool is_result(const Mention& mention, const std::string& key) const {
        if (is_setting(mention)) {
            return true;
        }
        const Command& command = *mention.command;
        const bool is_tee = mention.redirection.empty();
        // A target that only the running job knows may be a device, such as /dev/stdout.
        if (!is_path_value("", mention.text) || is_wholly_unknown(key) ||
            mention.redirection.ends_with(">>") ||
            (is_tee && !matches("^tee (?!(.* )?(-a|--append)\\b)", command.line()))) {
            return false;
        }
        const bool is_from_program = is_tee || command.is_program();
        const bool is_log =
            matches(R"((?i)\.(log|out|err)$|(^|[/_.-])logs?([/_.-]|$))", mention.text);
        return (is_from_program && is_log) || (!is_tee && command.trains) ||
               std::ranges::any_of(scan_->mentions(), [&](const Mention& later) {
                   return later.kind == Kind::argument && base_name(later.text) == base_name(key) &&
                          runs_before(&command, later.command) &&
                          (is_from_program || later.command->is_program()) &&
                          scan_->key_of(later) == key;
               });
    }

    /// Whether the job copies what it has trained to this path.
    [[nodiscard]] bool is_copy_of_result(const Write& target,
                                         const std::vector<Write>& results) const {
        const std::vector<Mention>& mentions = scan_->mentions();
        const Mention& own = mentions[target.mention];
        if (own.kind != Kind::argument || is_setting(own) ||
            own.field != target_field(*own.command)) {
            return false;
        }
        const bool is_main = job_->slots[own.slot].main;
        const bool follows_training =
            std::ranges::any_of(scan_->commands(), [&](const Command& command) {
                return command.trains && runs_before(&command, own.command);
            });
        return std::ranges::any_of(mentions, [&](const Mention& source) {
            if (source.command != own.command || source.kind != Kind::argument || &source == &own ||
                source.is_switch) {
                return false;
            }
            const std::string key = scan_->key_of(source);
            const auto gives_it = [&](const Write& result) {
                return lies_in(key, result.key) &&
                       (!is_main || runs_before(mentions[result.mention].command, own.command));
            };
            return std::ranges::any_of(results, gives_it) ||
                   (follows_training && (is_url(target.key) || looks_like_model_file(key)));
        });
    }

    void add_output(const Write& write) {
        const Mention& mention = scan_->mentions()[write.mention];
        const Site& site = *request_->site;
        const auto holds_it = [&](const Output& one) { return one.holds(write.key); };
        if (request_->shares(mention) || is_new_for_each_job(mention, write.key, *request_) ||
            !is_seen_by_others(write.key, site) || std::ranges::any_of(writes_.outputs, holds_it)) {
            return;
        }
        const std::size_t extension = extension_length(write.key, mention, site);
        const bool is_inside = listed(base_name(mention.text), ". ..") ||
                               ((extension == 0 || is_url(write.key)) &&
                                has_no_room_beside(write.key, scan_->location_of(mention), site));
        writes_.outputs.push_back(
            {write.key, write.mention, (is_inside ? "/" : "-") + request_->tag(),
             is_inside ? 0 : extension, lies_in(scan_->location_of(mention).folder, write.key)});
    }

    const Job* job_;
    const Scan* scan_;
    const Request* request_;
    std::set<const Command*> with_output_;
    Writes writes_;
};

} // namespace

Writes find_writes(const Job& job, const Scan& scan, const Request& request) {
    return WriteFinder(job, scan, request).find();
}

// Where a name leaves a doubt, the path is taken for an output. If that is wrong, the trial usually
// fails at once; the other mistake would damage a checkpoint unseen.
bool is_written(Role role, std::string_view name, std::string_view value, const Command* command,
                bool has_output) {
    if (role < Role::output || role > Role::model || !is_path_value(name, value)) {
        return false;
    }
    const std::string_view source = command != nullptr ? command->source : std::string_view();
    if (role == Role::output || role == Role::log) {
        return contains_any(value, "/.") || !has_choices(source, name);
    }
    if (is_only_loaded(source, name) ||
        (has_output && matches("(?i)(^|/)(weights|models|hf)/", value))) {
        return false;
    }
    if ((command != nullptr && command->only_uses_model) ||
        matches("(?i)pretrained", std::string(value))) {
        return false;
    }
    if (role == Role::checkpoint_folder) {
        return true;
    }
    const bool trains = command != nullptr && command->trains;
    return !has_output && !looks_like_input(base_name(value)) &&
           (names_folder(name) ||
            (trains && (looks_like_model_file(value) || !contains(lower(name), "model"))));
}

bool runs_before(const Command* first, const Command* second) {
    if (first == nullptr || second == nullptr || first->slot != second->slot) {
        return first != nullptr && second != nullptr && first->precedes_main &&
               !second->precedes_main && first->slot > second->slot;
    }
    if (first->invocation->id == second->invocation->id) {
        return false;
    }
    const std::vector<shell::Arm>& a = first->invocation->arms;
    const std::vector<shell::Arm>& b = second->invocation->arms;
    const auto [x, y] = std::ranges::mismatch(a, b);
    const bool exclude_each_other = x != a.end() && y != b.end() && x->first == y->first;
    // A trap, or a `tail -f` in the background, reads what a later command writes.
    const bool is_deferred =
        second->program() == "trap" || (second->is_utility() && second->is_in_background());
    return !exclude_each_other && (first->step < second->step || is_deferred);
}

} // namespace ztune::isolation
