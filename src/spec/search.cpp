#include "spec/names.hpp"
#include "spec/readers.hpp"
#include "util/files.hpp"

namespace ztune {
namespace {

constexpr std::size_t max_constraints = 1000;
constexpr std::size_t max_enqueued = 10'000;
constexpr std::size_t max_warm_starts = 10;

/// Calls `reader` for each item of the list under `key`, and reports each item's error separately.
void read_items(const SpecSection& top, const std::string& key, std::size_t maximum,
                const SpecSection::Reader& reader) {
    top.read(key, [&](const Yaml& node) {
        const std::vector<Yaml> items = to_list(node);
        if (items.size() > maximum) {
            fail("the list can have at most {} entries", maximum);
        }
        for (const Yaml& item : items) {
            top.diagnostics().catch_errors(item, key, [&] { reader(item); });
        }
    });
}

Expression to_constraint(const Yaml& node, const Spec& spec) {
    Expression condition = to_expression(node);
    check_known_names(condition.names(), parameter_names(spec));
    return condition;
}

Point to_enqueued_point(const Yaml& node, const Spec& spec, Diagnostics& diagnostics) {
    if (!node.is_map() || node.entries.empty()) {
        fail("expected parameters with their values, such as {{batch_size: 64}}");
    }
    Point point;
    for (const Yaml::Entry& entry : node.entries) {
        diagnostics.catch_errors(entry.key, "enqueue." + entry.key.text, [&] {
            if (const Parameter* const parameter = to_parameter(entry.key, spec)) {
                point.set(parameter->name, to_parameter_value(*parameter, entry.value));
            }
        });
    }
    return point;
}

WarmStart to_warm_start(const Yaml& node, const std::filesystem::path& folder,
                        Diagnostics& diagnostics) {
    if (!node.is_map() || node.entries.empty()) {
        fail("expected a database, a study or both, such as {{db: old.db, study: resnet}}");
    }
    WarmStart start{{}, {}, {}, diagnostics.location(node)};
    const SpecSection section(node, "warm_start", {"db", "study"}, diagnostics);
    section.read("db", [&](const Yaml& path) {
        start.database_as_written = to_text(path);
        start.database = resolve_path(folder, start.database_as_written);
    });
    section.read_text("study", start.study);
    return start;
}

} // namespace

void read_search_keys(const SpecSection& top, const std::filesystem::path& folder, Spec& spec) {
    Diagnostics& diagnostics = top.diagnostics();
    read_items(top, "constraints", max_constraints, [&](const Yaml& item) {
        spec.constraints.push_back({to_constraint(item, spec), diagnostics.location(item)});
    });
    read_items(top, "enqueue", max_enqueued, [&](const Yaml& item) {
        spec.enqueue.push_back(
            {to_enqueued_point(item, spec, diagnostics), diagnostics.location(item)});
    });
    read_items(top, "warm_start", max_warm_starts, [&](const Yaml& item) {
        spec.warm_start.push_back(to_warm_start(item, folder, diagnostics));
    });
}

} // namespace ztune
