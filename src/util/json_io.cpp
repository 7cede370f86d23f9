// RapidJSON parses and writes `Json`. Its document class and pointers are not used, because
// document.h of release 1.1.0 does not compile with current compilers.
#include "util/error.hpp"
#include "util/json.hpp"
#include "util/unicode.hpp"

#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/prettywriter.h>
#include <rapidjson/reader.h>
#include <rapidjson/stringbuffer.h>

namespace ztune {

// RapidJSON dictates the names of a handler's methods, which are not virtual.
// NOLINTBEGIN(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)
class JsonBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, JsonBuilder> {
public:
    explicit JsonBuilder(std::string_view dropped) : dropped_(dropped) {}

    bool Null() { return add({}); }
    bool Bool(bool flag) { return add(flag); }
    bool RawNumber(const char* text, rapidjson::SizeType length, bool /*copy*/) {
        return add({Json::Type::number, std::string(text, length)});
    }
    bool String(const char* text, rapidjson::SizeType length, bool /*copy*/) {
        return add(std::string(text, length));
    }
    bool Key(const char* text, rapidjson::SizeType length, bool /*copy*/) {
        open_.back().members().push_back({std::string(text, length), {}});
        return true;
    }
    bool StartObject() { return begin(Json::object()); }
    bool StartArray() { return begin(Json::array()); }
    bool EndObject(rapidjson::SizeType /*count*/) { return end(); }
    bool EndArray(rapidjson::SizeType /*count*/) { return end(); }

    Json take() { return std::move(root_); }

    static constexpr std::size_t max_depth = 500;
    static constexpr std::size_t max_values = 2'000'000;

private:
    bool begin(Json container) {
        open_.push_back(std::move(container));
        return open_.size() <= max_depth;
    }
    bool end() {
        Json container = std::move(open_.back());
        open_.pop_back();
        container.items().shrink_to_fit();
        container.members().shrink_to_fit();
        return add(std::move(container));
    }
    bool add(Json value) {
        if (open_.empty()) {
            root_ = std::move(value);
        } else if (open_.back().is_array()) {
            open_.back().push(std::move(value));
        } else if (in_word_list(open_.back().members().back().key, dropped_)) {
            open_.back().members().pop_back();
        } else {
            open_.back().members().back().value = std::move(value);
        }
        return ++values_ <= max_values;
    }

    std::string_view dropped_;
    std::vector<Json> open_;
    std::size_t values_ = 0;
    Json root_;
};
// NOLINTEND(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)

namespace {

template <typename Writer> void write_json_string(Writer& writer, std::string_view text) {
    const std::string valid = valid_utf8(text);
    writer.String(valid.data(), static_cast<rapidjson::SizeType>(valid.size()));
}

template <typename Writer> void write_json_value(Writer& writer, const Json& json) {
    switch (json.type()) {
    case Json::Type::null:
        writer.Null();
        break;
    case Json::Type::boolean:
        writer.Bool(json.is_true());
        break;
    case Json::Type::number:
        writer.RawValue(json.text().data(), json.text().size(), rapidjson::kNumberType);
        break;
    case Json::Type::string:
        write_json_string(writer, json.text());
        break;
    case Json::Type::array:
        writer.StartArray();
        for (const Json& item : json.items()) {
            write_json_value(writer, item);
        }
        writer.EndArray();
        break;
    case Json::Type::object:
        writer.StartObject();
        for (const auto& [key, value] : json.members()) {
            write_json_string(writer, key);
            write_json_value(writer, value);
        }
        writer.EndObject();
        break;
    }
}

/// Escapes DEL and the C1 controls, which JSON allows in a string but a terminal may act on.
std::string escape_controls(std::string_view json) {
    std::string text;
    text.reserve(json.size());
    for (std::size_t i = 0; i < json.size(); ++i) {
        const bool is_c1 = json[i] == '\xC2' && static_cast<unsigned char>(json[i + 1]) < 0xA0;
        if (is_c1 || json[i] == '\x7F') {
            i += is_c1 ? 1 : 0;
            text += fmt::format("\\u{:04x}", static_cast<unsigned char>(json[i]));
        } else {
            text += json[i];
        }
    }
    return text;
}

} // namespace

Json Json::parse(std::string_view text, std::string_view dropped) {
    rapidjson::MemoryStream stream(text.data(), text.size());
    JsonBuilder builder(dropped);
    const rapidjson::ParseResult result =
        rapidjson::Reader().Parse<rapidjson::kParseNumbersAsStringsFlag>(stream, builder);
    if (result.Code() == rapidjson::kParseErrorTermination) {
        fail("JSON that is nested more than {} deep, or has more than {} values",
             JsonBuilder::max_depth, JsonBuilder::max_values);
    }
    if (result.IsError()) {
        fail("invalid JSON at byte {}: {}", result.Offset(),
             rapidjson::GetParseError_En(result.Code()));
    }
    return builder.take();
}

std::string Json::dump(bool pretty) const {
    rapidjson::StringBuffer buffer;
    if (pretty) {
        rapidjson::PrettyWriter<rapidjson::StringBuffer> writer(buffer);
        writer.SetIndent(' ', 2);
        write_json_value(writer, *this);
    } else {
        rapidjson::Writer<rapidjson::StringBuffer> writer(buffer);
        write_json_value(writer, *this);
    }
    return escape_controls({buffer.GetString(), buffer.GetSize()});
}

} // namespace ztune
