#include "util/masking.hpp"

#include "util/environment.hpp"
#include "util/secrets.hpp"
#include "util/unicode.hpp"

#include <map>
#include <mutex>
#include <ranges>
#include <set>

namespace ztune {
namespace {

constexpr std::size_t min_secret_length = 4;
/// A truncated secret is recognised by this many of its first or last bytes.
constexpr std::size_t min_partial_length = 8;
constexpr std::size_t no_position = std::string_view::npos;

/// A polynomial hash of a sliding window. Only 40 bits are kept, so it reveals almost nothing about
/// a token. Its values are stored, so they must not change.
class RollingHash {
public:
    explicit RollingHash(std::string_view window) {
        for (const char c : window) {
            sum_ = (sum_ + byte(c)) * factor;
            first_weight_ *= factor;
        }
    }
    void slide(char leaving, char entering) {
        sum_ = (sum_ - (byte(leaving) * first_weight_) + byte(entering)) * factor;
    }
    [[nodiscard]] std::int64_t value() const { return static_cast<std::int64_t>(sum_ >> 24U); }

private:
    static constexpr std::uint64_t factor = 0x9E3779B97F4A7C15;
    static std::uint64_t byte(char c) { return static_cast<unsigned char>(c); }

    std::uint64_t sum_ = 0;
    std::uint64_t first_weight_ = 1;
};

using Spans = std::vector<Span>;
using HashesByLength = std::map<std::size_t, std::set<std::int64_t>>;

bool is_whole_word(std::string_view text, Span span) {
    const auto joins = [&](std::size_t at) { return at < text.size() && is_name_char(text[at]); };
    const bool is_fraction = span.begin > 1 && text[span.begin - 1] == '.' &&
                             is_digit(text[span.begin - 2]) && is_digit(text[span.begin]);
    return !(joins(span.begin - 1) && joins(span.begin)) &&
           !(joins(span.end) && joins(span.end - 1)) && !is_fraction;
}

/// Finds a prefix or suffix of the secret that is cut off by the edge of the text or by `...`.
void find_truncated_secret(std::string_view text, std::string_view secret, Spans& spans) {
    const std::string_view head = secret.substr(0, min_partial_length);
    for (std::size_t at = text.find(head); at != no_position; at = text.find(head, at + 1)) {
        const std::string_view rest = text.substr(at);
        const auto length =
            static_cast<std::size_t>(std::ranges::mismatch(rest, secret).in1 - rest.begin());
        if (length == rest.size() || rest.substr(length).starts_with("...")) {
            spans.push_back({at, at + length});
        }
    }
    const std::string_view tail = secret.substr(secret.size() - min_partial_length);
    for (std::size_t at = text.find(tail); at != no_position; at = text.find(tail, at + 1)) {
        const std::string_view before = text.substr(0, at + tail.size());
        const auto backwards = std::views::reverse(before);
        const auto begin = static_cast<std::size_t>(
            backwards.end() - std::ranges::mismatch(backwards, std::views::reverse(secret)).in1);
        if (begin == 0 || before.substr(0, begin).ends_with("...")) {
            spans.push_back({begin, before.size()});
        }
    }
}

std::string mask_spans(std::string_view text, Spans spans) {
    std::ranges::sort(spans, {}, &Span::begin);
    std::string shown;
    std::size_t at = 0;
    for (const Span span : spans) {
        if (span.begin >= at) {
            shown.append(Span{at, span.begin}.slice(text)).append(secret_mask);
        }
        at = std::max(at, span.end);
    }
    return valid_utf8(shown.append(text.substr(at)));
}

} // namespace

struct Masker::State {
    std::mutex mutex;
    std::set<std::string, std::less<>> values;
    /// The hashes of the secrets whose values this process does not know.
    HashesByLength hashes;
    std::set<std::string, std::less<>> visible;

    /// Adds each line of a secret, along with its URL-encoded and JSON-escaped forms.
    void add(std::string_view secret) {
        const Strings lines = split(valid_utf8(secret), "\r\n");
        const std::scoped_lock lock(mutex);
        for (const std::string& line : lines) {
            const std::string value(trim(line));
            if (value.size() >= min_secret_length && (lines.size() == 1 || looks_random(value))) {
                const std::string quoted = Json(value).dump();
                const std::string escaped = url_escape(value);
                values.insert({value, quoted.substr(1, quoted.size() - 2), escaped,
                               replace_all(escaped, "%2F", "/")});
            }
        }
    }

    /// A weak password such as `admin` is hidden only where it is a complete word.
    [[nodiscard]] bool should_mask(std::string_view text, Span span) const {
        return looks_random(span.slice(text)) ||
               (is_whole_word(text, span) && !visible.contains(span.slice(text)));
    }

    void find_known(std::string_view text, Spans& spans) const {
        for (const std::string& value : values) {
            for (std::size_t at = text.find(value); at != no_position;
                 at = text.find(value, at + 1)) {
                if (const Span span{at, at + value.size()}; should_mask(text, span)) {
                    spans.push_back(span);
                }
            }
            if (value.size() > min_partial_length && looks_random(value)) {
                find_truncated_secret(text, value, spans);
            }
        }
    }

    void find_hashed(std::string_view text, Spans& spans) const {
        for (const auto& [length, wanted] : hashes) {
            RollingHash hash(text.substr(0, length));
            for (Span span{0, length}; span.end <= text.size(); ++span.begin, ++span.end) {
                if (wanted.contains(hash.value()) && should_mask(text, span)) {
                    spans.push_back(span);
                }
                hash.slide(text[span.begin], span.end < text.size() ? text[span.end] : '\0');
            }
        }
    }
};

Masker::Masker() : state_(std::make_unique<State>()) {}
Masker::~Masker() = default;

void Masker::add_setting(std::string_view name, std::string_view value) {
    const std::string text = valid_utf8(value);
    if (is_likely_secret(name, text)) {
        state_->add(text);
    }
    for (const auto find : {secrets_in_script, secrets_in_text}) {
        for (const SecretMatch& match : find(text)) {
            if (match.name.empty() || is_likely_secret(match.name, match.span.slice(text))) {
                state_->add(match.span.slice(text));
            }
        }
    }
}

void Masker::add_job(const Json& job) {
    const auto add_value = [this](std::string_view name, const Json& value) {
        if (value.is_container()) {
            add_job(value);
        } else {
            add_setting(name, value.text());
        }
    };
    std::string_view option;
    for (const Json& item : job.items()) {
        // A word such as `--password=a b` is one setting, although a script would split it.
        const std::string_view word = item.text();
        const std::size_t equals = word.find('=');
        if (equals != no_position && !contains_any(word.substr(0, equals), " \t\n") &&
            word.starts_with('-')) {
            add_setting(word.substr(0, equals), word.substr(equals + 1));
        }
        add_value(option, item);
        option = word.starts_with('-') && equals == no_position ? word : "";
    }
    for (const auto& [key, value] : job.members()) {
        add_value(key == "value" ? job["name"].text() : key, value);
    }
}

void Masker::add_source(std::string_view text) {
    const std::string valid = valid_utf8(text);
    for (const SecretMatch& match : secrets_in_text(valid)) {
        const bool is_variable = !match.name.empty() && upper(match.name) == match.name;
        const std::string_view value = match.span.slice(valid);
        if (looks_random(value) ||
            (is_variable && !contains_any(value, ".[") && upper(value) != match.name)) {
            state_->add(value);
        }
    }
}

void Masker::keep_visible(std::string_view text) {
    const std::scoped_lock lock(state_->mutex);
    state_->visible.emplace(text);
    for (std::string& word : split(text, " /.-")) {
        state_->visible.insert(std::move(word));
    }
}

Json Masker::hashes() const {
    const std::scoped_lock lock(state_->mutex);
    HashesByLength all = state_->hashes;
    for (const std::string& value : state_->values) {
        all[value.size()].insert(RollingHash(value).value());
    }
    Json pairs = Json::array();
    for (const auto& [length, of_length] : all) {
        for (const std::int64_t hash : of_length) {
            pairs.push(Json::array({static_cast<std::int64_t>(length), hash}));
        }
    }
    return pairs;
}

void Masker::add_hashes(const Json& hashes) {
    const std::scoped_lock lock(state_->mutex);
    std::set<std::int64_t> known;
    for (const std::string& value : state_->values) {
        known.insert(RollingHash(value).value());
    }
    for (const Json& pair : hashes.items()) {
        const std::int64_t length = pair.at("/0").integer().value_or(0);
        const std::int64_t hash = pair.at("/1").integer().value_or(0);
        if (length > 0 && !known.contains(hash)) {
            state_->hashes[static_cast<std::size_t>(length)].insert(hash);
        }
    }
}

std::string Masker::mask(std::string_view text) const {
    const std::string valid = valid_utf8(text);
    Spans spans;
    for (const SecretMatch& match : secrets_in_text(valid)) {
        spans.push_back(match.span);
    }
    const std::scoped_lock lock(state_->mutex);
    state_->find_known(valid, spans);
    state_->find_hashed(valid, spans);
    return spans.empty() ? valid : mask_spans(valid, std::move(spans));
}

Masker& masker() {
    static const std::unique_ptr<Masker> instance = [] {
        auto created = std::make_unique<Masker>();
        for (const auto& [name, value] : environment_variables()) {
            created->add_setting(name, value);
        }
        return created;
    }();
    return *instance;
}

std::string safe_for_display(std::string_view text) {
    return printable(masker().mask(text));
}

} // namespace ztune
