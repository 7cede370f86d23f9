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
    if (const Strings parts = split(pass.cursor, " "); parts.size() >= 2) {
        first_ = newest_ = parse_integer(parts[0]).value_or(0);
        to_skip_ = count_ = parse_integer(parts[1]).value_or(0);
        signs_ =
            fixed_signs_ = {parts.size() > 2 && parts[2] == "1", parts.size() > 3 ? parts[3] : ""};
    }
}

std::optional<Time> EntryReader::from() const {
    return first_ > 0 ? std::optional(Time(milliseconds(first_))) : std::nullopt;
}

void EntryReader::begin_page(Time asked) {
    pass_->begun = pass_->begun.value_or(asked);
}

bool EntryReader::shows_restart(const AttemptSigns& signs) {
    if ((signs.is_start && signs_.is_start) ||
        (!signs.machine.empty() && !signs_.machine.empty() && signs.machine != signs_.machine)) {
        return true;
    }
    signs_.is_start = signs_.is_start || signs.is_start;
    signs_.machine = signs.machine.empty() ? signs_.machine : signs.machine;
    return false;
}

bool EntryReader::add(Time time, std::string_view text, const AttemptSigns& signs) {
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
    if (pass_->one_attempt && shows_restart(signs)) {
        pass_->restarted = true;
        return false;
    }
    const std::string lines = std::string(text) + (text.ends_with('\n') ? "" : "\n");
    (past_fixed_ ? young_ : fixed_) +=
        signs.is_start ? replace_all(lines, std::string(start_line) + "\n", "") : lines;
    if (!past_fixed_ && stamp >= newest_) {
        count_ = stamp == newest_ ? count_ + 1 : 1;
        newest_ = stamp;
        fixed_signs_ = signs_;
    }
    return true;
}

void EntryReader::end_page() {
    std::string cursor = fmt::format("{} {}", newest_, count_);
    if (fixed_signs_.is_start || !fixed_signs_.machine.empty()) {
        cursor += fmt::format(" {} {}", int{fixed_signs_.is_start}, fixed_signs_.machine);
    }
    pass_->give(std::exchange(fixed_, {}), cursor);
    pass_->give(std::exchange(young_, {}), "");
}

} // namespace ztune::cloud
