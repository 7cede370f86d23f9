#include "study/jobs/job_secrets.hpp"

#include "util/files.hpp"
#include "util/masking.hpp"
#include "util/yaml.hpp"

namespace ztune {
namespace {

/// The key in `StudyRecord::inputs` under which the hashes are stored.
constexpr std::string_view hashes_key = "secret_hashes";
constexpr std::size_t max_source_bytes = std::size_t{1} << 20U;

Json yaml_to_string_json(const Yaml& node) {
    Json json = node.text;
    for (const Yaml& item : node.items) {
        json.push(yaml_to_string_json(item));
    }
    for (const auto& [key, value] : node.entries) {
        if (!json.is_object()) {
            json = Json::object();
        }
        json.members().push_back({key.text, yaml_to_string_json(value)});
    }
    return json;
}

/// Returns null if the text is not YAML or JSON.
Json try_parse_document(const std::string& text) {
    try {
        const std::vector<Yaml> documents = parse_yaml(text, "");
        return documents.empty() ? Json() : yaml_to_string_json(documents[0]);
    } catch (const Error&) {
        return {};
    }
}

void exempt_from_masking(const Json& json) {
    masker().keep_visible(json.text());
    std::ranges::for_each(json.items(), exempt_from_masking);
    for (const auto& [key, value] : json.members()) {
        masker().keep_visible(key);
        exempt_from_masking(value);
    }
}

} // namespace

void learn_secrets(const StudyRecord& study) {
    const Json spec = try_parse_document(study.source.text);
    for (const char* const key : {"job", "patch", "objective"}) {
        masker().add_job(spec[key]);
    }
    masker().add_job(study.base.job);
    for (const auto& [name, text] : study.base.files.members()) {
        masker().add_job(try_parse_document(text.text()));
        masker().add_source(text.text());
    }
    masker().add_hashes(study.inputs[hashes_key]);
    masker().keep_visible(study.name);
    masker().keep_visible(study.logs.string());
    for (const char* const pointer : {"/parameters", "/metrics", "/objective/name"}) {
        exempt_from_masking(spec.at(pointer));
    }
}

void record_secrets(StudyRecord& study) {
    for (const auto& [path, fingerprint] : study.inputs["job"]["files"].members()) {
        try {
            if (fs::is_regular_file(path)) {
                const std::string text = read_file(path, max_source_bytes);
                masker().add_source(text);
                if (in_word_list(lower(fs::path(path).extension().string()), ".yaml .yml .json")) {
                    masker().add_job(try_parse_document(text));
                }
            }
        } catch (const std::runtime_error&) {
            continue; // The file is too large to be a script, or is on another machine.
        }
    }
    record_new_hashes(study);
}

bool record_new_hashes(StudyRecord& study) {
    Json hashes = masker().hashes();
    if (hashes.items().empty() || hashes == study.inputs[hashes_key]) {
        return false;
    }
    study.inputs.member(hashes_key) = std::move(hashes);
    return true;
}

} // namespace ztune
