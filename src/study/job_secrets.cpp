#include "study/job_secrets.hpp"

#include "util/files.hpp"
#include "util/masking.hpp"
#include "util/yaml.hpp"

namespace ztune {
namespace {

/// A member of `StudyRecord::inputs`.
constexpr std::string_view hashes_key = "secret_hashes";
constexpr std::size_t largest_source = std::size_t{1} << 20U;

Json as_texts(const Yaml& node) {
    Json json = node.text;
    for (const Yaml& item : node.items) {
        json.push(as_texts(item));
    }
    for (const auto& [key, value] : node.entries) {
        if (!json.is_object()) {
            json = Json::object();
        }
        json.members().push_back({key.text, as_texts(value)});
    }
    return json;
}

/// Returns null for a text that is no YAML or JSON.
Json document_in(const std::string& text) {
    try {
        const std::vector<Yaml> documents = parse_yaml(text, "");
        return documents.empty() ? Json() : as_texts(documents[0]);
    } catch (const Error&) {
        return {};
    }
}

void keep_visible(const Json& json) {
    masker().keep_visible(json.text());
    std::ranges::for_each(json.items(), keep_visible);
    for (const auto& [key, value] : json.members()) {
        masker().keep_visible(key);
        keep_visible(value);
    }
}

} // namespace

void learn_secrets(const StudyRecord& study) {
    const Json spec = document_in(study.source.text);
    for (const char* const key : {"job", "patch", "objective"}) {
        masker().learn_job(spec[key]);
    }
    masker().learn_job(study.base.job);
    for (const auto& [name, text] : study.base.files.members()) {
        masker().learn_job(document_in(text.text()));
        masker().learn_source(text.text());
    }
    masker().learn_hashes(study.inputs[hashes_key]);
    masker().keep_visible(study.name);
    masker().keep_visible(study.logs.string());
    for (const char* const pointer : {"/parameters", "/metrics", "/objective/name"}) {
        keep_visible(spec.at(pointer));
    }
}

void record_secrets(StudyRecord& study) {
    for (const auto& [path, fingerprint] : study.inputs["job"]["files"].members()) {
        try {
            if (fs::is_regular_file(path)) {
                const std::string text = read_file(path, largest_source);
                masker().learn_source(text);
                if (listed(lower(fs::path(path).extension().string()), ".yaml .yml .json")) {
                    masker().learn_job(document_in(text));
                }
            }
        } catch (const std::runtime_error&) {
            continue; // It is too large for a script, or belongs to another machine.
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
