#include "patch/shared_paths.hpp"

#include "patch/shell/trace.hpp"
#include "util/error.hpp"
#include "util/numbers.hpp"

#include <span>

namespace ztune {
namespace {

constexpr std::string_view place_words = "dir directory path folder file root prefix uri";
constexpr std::string_view whole_outputs = "output out save outdir logdir savedir logfile outfile";
constexpr std::string_view output_words = "output outputs out save log logs logging tensorboard tb "
                                          "result results artifact artifacts hydra";
/// Some programs write there, and others read from there.
constexpr std::string_view doubtful_words =
    "checkpoint checkpoints ckpt snapshot work exp experiment run default";
constexpr std::string_view resume_words = "load resume restore";
constexpr std::string_view input_words =
    "init pretrained input data dataset cache config conf tokenizer teacher from";
constexpr std::string_view no_paths =
    "true false yes no on off none null auto all best last json yaml text csv stdout stderr -";
/// In what only the running job knows, these are signs of a name that is new for each job.
constexpr std::string_view unique_words = "date random hostname mktemp uuid job pod run_ $$";

enum class Use : std::uint8_t { none, writes, may_write, resumes };

Use use_of(std::string_view name, bool variable) {
    const Strings words = split(lower(name), "-_.+");
    const auto has_any = [&](std::string_view list) {
        return std::ranges::any_of(words, [&](const auto& word) { return listed(word, list); });
    };
    if (has_any(resume_words)) {
        return Use::resumes;
    }
    if (words.empty() || has_any(input_words)) {
        return Use::none;
    }
    if (listed(words.back(), whole_outputs) && (words.size() == 1 || words.back().size() > 4)) {
        return Use::writes;
    }
    if (!listed(words.back(), place_words)) {
        return Use::none;
    }
    if (has_any(output_words) || (!variable && words == Strings{"job", "dir"}) ||
        (has_any("default") && has_any("root"))) {
        return Use::writes;
    }
    const bool model = words == Strings{"model", "dir"};
    // A variable such as WORK_DIR is mostly where the code is.
    const bool doubtful =
        variable ? has_any("checkpoint checkpoints ckpt") : has_any(doubtful_words);
    return model || doubtful ? Use::may_write : Use::none;
}

struct Mention {
    SharedPath shared;
    Use use = Use::none;
};

std::string own_path(const std::string& path) {
    const std::string literal = replace_all(path, "${{", "$${{");
    const std::string name(base_name(literal));
    const std::size_t dot = name.rfind('.');
    const bool is_file = dot != std::string::npos && dot > 0 && dot + 1 < name.size() &&
                         name.size() - dot <= 12 && is_letter(name[dot + 1]);
    return is_file ? literal.substr(0, literal.size() - name.size()) + "${{ trial.name }}-" + name
                   : literal + (literal.ends_with('/') ? "" : "/") + "${{ trial.name }}";
}

void note(const std::string& name, bool variable, std::span<const shell::Cell> value,
          std::vector<Mention>& mentions) {
    const Use use = use_of(name, variable);
    std::string path;
    std::string unknown;
    for (const shell::Cell& cell : value) {
        const shell::Place& place = cell.place;
        if (cell.c != shell::unknown_text) {
            path += cell.c;
            continue;
        }
        const std::string written =
            place.source != nullptr
                ? place.source->text.substr(place.begin, place.end - place.begin)
                : "$...";
        path += written;
        unknown += lower(written);
    }
    const bool unique = std::ranges::any_of(
        split(unique_words, " "), [&](const std::string& word) { return contains(unknown, word); });
    // Hydra fills in `${now:...}` and the like.
    if (use == Use::none || unique || path.empty() || contains(path, "${now:") ||
        listed(lower(path), no_paths) || parse_decimal(path) || path.starts_with("/dev/")) {
        return;
    }
    const bool known = unknown.empty() && !path.starts_with('~');
    mentions.push_back(
        {{name, variable, path, known ? own_path(path) : "", use != Use::may_write}, use});
}

void note_options(const shell::Invocation& command, std::vector<Mention>& mentions) {
    const shell::Fields& fields = command.fields;
    for (std::size_t i = command.layout.program + 1; i < fields.size(); ++i) {
        const std::string& word = fields[i].text;
        if (const std::size_t equals = word.find('='); equals != std::string::npos) {
            note(word.substr(0, equals), false, std::span(fields[i].cells).subspan(equals + 1),
                 mentions);
        } else if (shell::is_option(word) && i + 1 < fields.size() &&
                   !shell::is_option(fields[i + 1].text)) {
            note(word, false, fields[i + 1].cells, mentions);
        }
    }
}

void note_slot(const Slot& slot, std::vector<Mention>& mentions) {
    std::vector<Mention> found;
    try {
        for (const shell::Trace trace = shell::trace_slot(slot);
             const shell::Invocation& command : trace.invocations) {
            if (!command.followed && command.layout.rank != shell::Rank::utility) {
                note_options(command, found);
            }
        }
    } catch (const Error&) {
        found.clear(); // a script that cannot be followed shows no paths
    }
    const std::string script = join(slot.command, " ") + join(slot.args, " ");
    for (const Slot::Variable& variable : slot.env) {
        // One that the command expands is judged by the option that it goes to.
        if (!variable.text || variable.removed || contains(*variable.text, "$(") ||
            contains(script, variable.name)) {
            continue;
        }
        shell::Cells cells;
        for (const char c : *variable.text) {
            cells.push_back({c, {}, nullptr});
        }
        note(variable.name, true, cells, found);
    }
    mentions.insert(mentions.end(), found.begin(), found.end());
}

bool lies_in(std::string_view path, std::string_view folder) {
    if (folder.ends_with('/')) {
        folder.remove_suffix(1);
    }
    return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

bool is_seen_by_others(const std::string& path, const Storage& storage) {
    // A relative path can be anywhere.
    return storage.everywhere || contains(path, "://") ||
           std::ranges::any_of(storage.folders, [&](const std::string& folder) {
               return !path.starts_with('/') || lies_in(path, folder);
           });
}

} // namespace

std::vector<SharedPath> shared_paths(const std::vector<Slot>& slots, const Storage& storage) {
    std::vector<Mention> mentions;
    for (const Slot& slot : slots) {
        if (slot.main) {
            note_slot(slot, mentions);
        }
    }
    std::vector<SharedPath> paths;
    for (Mention one : mentions) {
        const std::string& path = one.shared.path;
        bool written = false;
        bool whole = false;
        for (const Mention& other : mentions) {
            if (other.use != Use::resumes && lies_in(path, other.shared.path)) {
                written = true;
                whole = whole || lies_in(other.shared.path, path);
            }
        }
        // A checkpoint within the output folder is in no trial's own.
        one.shared.own = whole ? one.shared.own : "";
        if (written && is_seen_by_others(path, storage) && !has(paths, one.shared)) {
            paths.push_back(one.shared);
        }
    }
    return paths;
}

std::string warning_about(const SharedPath& shared) {
    const std::string rule = shared.variable ? "patch.env" : "patch.command.set";
    const std::string harm =
        fmt::format("every trial gets {} {}, so {}they can overwrite or resume from each other's "
                    "files and the base job's",
                    shared.name, shared.path, shared.certain ? "" : "if it is written to, ");
    return shared.own.empty()
               ? fmt::format("{}; give it a path with ${{{{ trial.name }}}} in it under {}", harm,
                             rule)
               : fmt::format("{}; to fix it, put under {}:  {}: {}", harm, rule, shared.name,
                             Json(shared.own).dump());
}

} // namespace ztune
