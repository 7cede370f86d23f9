#include "search/gp/robust_fit.hpp"

#include <algorithm>
#include <numeric>

namespace ztune::gp {
namespace {

using RowIndices = std::vector<Index>;

std::vector<double> sorted_losses(const Array& values) {
    std::vector<double> list(values.begin(), values.end());
    std::ranges::sort(list);
    return list;
}

/// The highest of the values that are not far out. Those lie past the gap in the top quarter that
/// is widest beside the values below it, if it is wider than they are.
double outlier_fence(const Array& values) {
    const std::vector<double> list = sorted_losses(values);
    const double bottom = list[list.size() / 8];
    double highest = list.back();
    double widest = 1;
    for (std::size_t k = list.size() - (list.size() / 4); k < list.size(); ++k) {
        const double gap = list[k] - list[k - 1];
        if (const double bulk = list[k - 1] - bottom; bulk > 0 && gap / bulk > widest) {
            widest = gap / bulk;
            highest = list[k - 1];
        }
    }
    return highest;
}

} // namespace

bool has_variation(const Array& losses) {
    constexpr Index flukes = 2;
    return std::ranges::all_of(losses,
                               [&](double loss) { return (losses != loss).count() > flukes; });
}

RobustFit fit_without_outliers(const Matrix& points, const std::vector<bool>& ordered,
                               const Array& losses, Index all_axes) {
    constexpr double great_surprise = 3;
    // One trial in twenty is a fluke, of any size within some powers of ten, up or down.
    constexpr double rarity = 200;
    const Array distances =
        (losses - sorted_losses(losses)[static_cast<std::size_t>(losses.size() / 2)]).abs();
    const Array fluke_evidence =
        -(distances > 0).select(distances, distances.mean()).log() - std::log(rarity);
    FeatureSelectingGp best(points, ordered, losses, all_axes);
    double best_evidence = best.log_evidence();
    RowIndices rows(static_cast<std::size_t>(losses.size()));
    std::iota(rows.begin(), rows.end(), 0);
    // Gives the rows that it drops.
    const auto try_with = [&](const Eigen::ArrayX<bool>& is_usual) {
        RowIndices kept;
        RowIndices dropped;
        for (Index k = 0; const Index row : rows) {
            (is_usual[k++] ? kept : dropped).push_back(row);
        }
        if (dropped.empty() || !has_variation(losses(kept))) {
            return RowIndices{};
        }
        FeatureSelectingGp model(points(kept, Eigen::all), ordered, losses(kept), all_axes);
        const double evidence =
            model.log_evidence() + fluke_evidence.sum() - fluke_evidence(kept).sum();
        if (evidence <= best_evidence) {
            return RowIndices{};
        }
        best = std::move(model);
        best_evidence = evidence;
        rows = std::move(kept);
        return dropped;
    };
    RowIndices far = try_with(losses <= outlier_fence(losses) && losses >= -outlier_fence(-losses));
    RowIndices surprising = try_with(best.loo_z_scores().abs() < great_surprise);
    return {std::move(best), std::move(far), std::move(surprising)};
}

} // namespace ztune::gp
