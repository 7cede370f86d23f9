#include "util/json.hpp"

#include "util/error.hpp"
#include "util/numbers.hpp"

#include <cmath>

namespace ztune {
namespace {

const Json& null_json() {
    static const Json null;
    return null;
}

std::optional<std::size_t> array_index(const std::string& token) {
    const auto number = is_digits(token) ? parse_integer(token) : std::nullopt;
    return number ? std::optional(static_cast<std::size_t>(*number)) : std::nullopt;
}

} // namespace

Json::Json() = default;
Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(const Json& other) = default;
Json& Json::operator=(Json&& other) noexcept = default;
Json::~Json() = default;

Json::Json(Type type, std::string text) : type_(type), text_(std::move(text)) {}

Json::Json(double number) {
    if (std::isfinite(number)) {
        type_ = Type::number;
        text_ = fmt::format("{}", number);
    }
}

Json::Json(const Strings& texts) : type_(Type::array), items_(texts.begin(), texts.end()) {}

Json Json::array(std::vector<Json> items) {
    Json json(Type::array, "");
    json.items_ = std::move(items);
    return json;
}

Json Json::object(std::initializer_list<Member> members) {
    Json json = object();
    json.members_ = members;
    return json;
}

Json Json::object() {
    return {Type::object, ""};
}

std::optional<Json> Json::number_literal(std::string_view spelling) {
    const auto number = parse_decimal(spelling);
    const std::string_view digits = spelling.substr(spelling.starts_with('-') ? 1 : 0);
    const std::size_t point = digits.find('.');
    if (!number || !std::isfinite(*number) || !is_digit(digits[0]) ||
        (digits[0] == '0' && is_digits(digits.substr(1, 1))) ||
        (point != std::string_view::npos && !is_digits(digits.substr(point + 1, 1)))) {
        return std::nullopt;
    }
    return Json(Type::number, std::string(spelling));
}

std::optional<std::int64_t> Json::integer() const {
    return type_ == Type::number ? parse_integer(text_) : std::nullopt;
}

std::optional<double> Json::number() const {
    return type_ == Type::number ? parse_decimal(text_) : std::nullopt;
}

Strings Json::texts() const {
    Strings result;
    for (const Json& item : items_) {
        result.push_back(item.text_);
    }
    return result;
}

const Json& Json::operator[](std::string_view key) const {
    const auto found = std::ranges::find(members_, key, &Member::key);
    return found == members_.end() ? null_json() : found->value;
}

bool Json::has(std::string_view key) const {
    return std::ranges::find(members_, key, &Member::key) != members_.end();
}

Json& Json::member(std::string_view key) {
    if (!is_object()) {
        *this = object();
    }
    const auto found = std::ranges::find(members_, key, &Member::key);
    if (found != members_.end()) {
        return found->value;
    }
    members_.push_back({std::string(key), {}});
    return members_.back().value;
}

void Json::erase(std::string_view key) {
    std::erase_if(members_, [&](const Member& member) { return member.key == key; });
}

void Json::push(Json item) {
    if (!is_array()) {
        *this = array();
    }
    items_.push_back(std::move(item));
}

const Json* Json::child(const std::string& token) const {
    if (is_array()) {
        const auto index = array_index(token);
        return index && *index < items_.size() ? &items_[*index] : nullptr;
    }
    return has(token) ? &(*this)[token] : nullptr;
}

const Json& Json::at(std::string_view pointer) const {
    const Json* here = this;
    for (const std::string& token : pointer_tokens(pointer)) {
        here = here->child(token);
        if (here == nullptr) {
            return null_json();
        }
    }
    return *here;
}

Json& Json::ensure(std::string_view pointer) {
    Json* here = this;
    std::string walked;
    for (const std::string& token : pointer_tokens(pointer)) {
        const auto index = token == "-" ? here->items_.size() : array_index(token);
        if (here->is_array() || (here->is_null() && index)) {
            if (!index || *index > here->items_.size()) {
                fail("{} is a list of {} items, so it has no item '{}'", walked,
                     here->items_.size(), token);
            }
            if (*index == here->items_.size()) {
                here->push({});
            }
            here = &here->items_[*index];
        } else if (here->is_object() || here->is_null()) {
            here = &here->member(token);
        } else {
            fail("{} is a single value, so it has no field '{}'", walked, token);
        }
        walked = child_pointer(walked, token);
    }
    return *here;
}

void Json::erase_at(std::string_view pointer) {
    const std::string_view parent = pointer.substr(0, pointer.rfind('/'));
    const std::string last = pointer_tokens(pointer).back();
    if (at(parent).child(last) == nullptr) {
        return;
    }
    Json& container = ensure(parent);
    if (container.is_array()) {
        const auto index = static_cast<std::ptrdiff_t>(array_index(last).value_or(0));
        container.items_.erase(container.items_.begin() + index);
    } else {
        container.erase(last);
    }
}

bool Json::operator==(const Json& other) const {
    return type_ == other.type_ && text_ == other.text_ && items_ == other.items_ &&
           members_.size() == other.members_.size() &&
           std::ranges::all_of(members_, [&](const Member& member) {
               return other.has(member.key) && other[member.key] == member.value;
           });
}

Strings pointer_tokens(std::string_view pointer) {
    if ((!pointer.empty() && pointer[0] != '/') ||
        contains(replace_all(replace_all(pointer, "~0", " "), "~1", " "), "~")) {
        fail("'{}' is not a JSON pointer such as /spec/parallelism (in a key, write / as ~1 and ~ "
             "as ~0)",
             pointer);
    }
    Strings tokens;
    while (!pointer.empty()) {
        const std::string_view token = pointer.substr(1, pointer.find('/', 1) - 1);
        tokens.push_back(replace_all(replace_all(token, "~1", "/"), "~0", "~"));
        pointer.remove_prefix(token.size() + 1);
    }
    return tokens;
}

std::string child_pointer(std::string_view pointer, std::string_view key) {
    return fmt::format("{}/{}", pointer, replace_all(replace_all(key, "~", "~0"), "/", "~1"));
}

Strings differing_pointers(const Json& a, const Json& b, const std::string& pointer) {
    Strings found;
    const auto compare = [&](const Json& x, const Json& y, const std::string& key) {
        const Strings below = differing_pointers(x, y, child_pointer(pointer, key));
        found.insert(found.end(), below.begin(), below.end());
    };
    if (a.is_object() && b.is_object()) {
        for (const auto& [key, value] : a.members()) {
            compare(value, b[key], key);
        }
        for (const auto& [key, value] : b.members()) {
            if (!a.has(key)) {
                compare({}, value, key);
            }
        }
    } else if (a.is_array() && b.is_array() && a.items().size() == b.items().size()) {
        for (std::size_t i = 0; i < a.items().size(); ++i) {
            compare(a.items()[i], b.items()[i], std::to_string(i));
        }
    } else if (a != b) {
        found.push_back(pointer);
    }
    return found;
}

} // namespace ztune
