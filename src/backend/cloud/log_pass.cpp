#include "backend/cloud/log_pass.hpp"

#include "util/numbers.hpp"

#include <fmt/core.h>

namespace ztune::cloud {

using std::chrono::milliseconds;

void LogPass::give(std::string bytes, const std::string& next, bool anew) {
    if (bytes.empty() && !anew) {
        return;
    }
    grew = true;
    cursor = next.empty() && !anew ? cursor : next;
    taker({stream, std::move(bytes), next, Gap::none, anew});
}

EntryReader::EntryReader(LogPass& pass) : pass_(&pass) {
    if (const Strings parts = split(pass.cursor, " "); parts.size() == 2) {
        first_ = newest_ = parse_integer(parts[0]).value_or(0);
        to_skip_ = count_ = parse_integer(parts[1]).value_or(0);
    }
}

std::optional<Time> EntryReader::from() const {
    return first_ > 0 ? std::optional(Time(milliseconds(first_))) : std::nullopt;
}

void EntryReader::begin_page(Time asked) {
    pass_->begun = pass_->begun.value_or(asked);
}

bool EntryReader::add(Time time, std::string_view text) {
    const std::int64_t stamp = std::chrono::floor<milliseconds>(time).time_since_epoch().count();
    if (stamp < first_ || (stamp == first_ && to_skip_-- > 0)) {
        return true;
    }
    past_fixed_ = past_fixed_ || (pass_->young != LogPass::Young::settled &&
                                  time + pass_->grace + milliseconds(1) > pass_->begun);
    // A job that runs may print faster than it is read.
    if (past_fixed_ && (pass_->young == LogPass::Young::left ||
                        time > pass_->begun.value_or(time) + std::chrono::seconds(1))) {
        return false;
    }
    (past_fixed_ ? young_ : fixed_).append(text).append(text.ends_with('\n') ? "" : "\n");
    if (!past_fixed_ && stamp >= newest_) {
        count_ = stamp == newest_ ? count_ + 1 : 1;
        newest_ = stamp;
    }
    return true;
}

void EntryReader::end_page() {
    pass_->give(std::exchange(fixed_, {}), fmt::format("{} {}", newest_, count_));
    pass_->give(std::exchange(young_, {}), "");
}

} // namespace ztune::cloud
