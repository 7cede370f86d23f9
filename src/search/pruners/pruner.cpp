#include "search/pruners/pruner.hpp"

namespace ztune {

std::unique_ptr<Pruner> make_pruner(const Spec& spec) {
    static const std::map<StopEarly::Rule, std::unique_ptr<Pruner> (*)(const Spec&)> pruners{
        {StopEarly::Rule::median, make_median_pruner},
        {StopEarly::Rule::asha, make_asha_pruner},
        {StopEarly::Rule::slower, make_slower_pruner},
    };
    const auto row = pruners.find(spec.stop_early.rule);
    return row != pruners.end() ? row->second(spec) : std::make_unique<Pruner>();
}

} // namespace ztune
