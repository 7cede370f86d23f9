#include "search/gp/importance.hpp"

#include "search/gp/kernel.hpp"
#include "search/gp/sparse.hpp"
#include "search/gp/warp.hpp"

#include <map>
#include <numeric>

namespace ztune {
namespace {

using gp::Array;
using gp::Index;
using gp::Matrix;
using Indices = std::vector<Index>;

constexpr Index most_points = 150;
constexpr std::size_t draws = 512;

bool is_ordered(const Domain& domain, Index axis) {
    return domain.axes()[static_cast<std::size_t>(axis)].ordered;
}

/// An absent number stands at the mean of its `trials`, so that it cannot stand in for its parent.
Matrix places_of(const Domain& domain, std::vector<Units> points, const std::vector<Units>& trials) {
    for (std::size_t i = 0; i < domain.size(); ++i) {
        if (!domain.axes()[i].ordered || domain.spec().space[i].when.empty()) {
            continue;
        }
        double mean = 0;
        for (double count = 0; const Units& units : trials) {
            mean += std::isnan(units[i]) ? 0 : (units[i] - mean) / ++count;
        }
        for (Units& units : points) {
            units[i] = std::isnan(units[i]) ? mean : units[i];
        }
    }
    return gp::to_matrix(domain, points);
}

/// By how many deviations the values differ more between an axis's stretches or choices than
/// chance would have them.
double contrast(const Array& places, bool ordered, const Array& values) {
    constexpr double stretches = 4;
    const Array groups = ordered ? Array((gp::rank_shares(places) * stretches).floor()) : places;
    const Array centred = values - values.mean();
    std::map<double, std::pair<double, double>> sums;
    for (Index k = 0; k < values.size(); ++k) {
        auto& [sum, count] = sums[groups[k]];
        sum += centred[k];
        ++count;
    }
    double between = 0;
    for (const auto& [group, tally] : sums) {
        between += tally.first * tally.first / tally.second;
    }
    const auto freedom = static_cast<double>(sums.size() - 1);
    const double variance = centred.square().mean();
    return freedom * variance > 0 ? ((between / variance) - freedom) / std::sqrt(2 * freedom) : 0;
}

/// Of too many axes, keeps those along which the losses' level or spread changes most. The spread
/// shows an axis that acts only together with another.
Indices screened(const Domain& domain, Indices axes, const Matrix& points, const Array& losses) {
    if (axes.size() <= Importances::most_axes) {
        return axes;
    }
    const Array ranks = gp::rank_shares(losses);
    const Array spreads = (ranks - 0.5).abs();
    Array scores(points.cols());
    for (const Index i : axes) {
        scores[i] = std::max(contrast(points.col(i), is_ordered(domain, i), ranks),
                             contrast(points.col(i), is_ordered(domain, i), spreads));
    }
    std::ranges::stable_sort(axes, std::greater(), [&](Index i) { return scores[i]; });
    axes.resize(Importances::most_axes);
    return axes;
}

/// Of too many points, keeps those that lie farthest apart, so that a sampler's clusters do not
/// crowd out the rest of the domain.
Indices thinned(const Matrix& points, const std::vector<bool>& ordered) {
    Indices rows;
    Array distances = Array::Constant(points.rows(), HUGE_VAL);
    while (std::ssize(rows) < std::min(most_points, points.rows())) {
        Index row = 0;
        distances.maxCoeff(&row);
        Array squares = Array::Zero(points.rows());
        for (Index i = 0; const bool one : ordered) {
            squares += gp::squared_gaps(points.col(i), points(row, i), one);
            ++i;
        }
        distances = distances.min(squares);
        distances[row] = -1;
        rows.push_back(row);
    }
    return rows;
}

/// Whether more than a fluke or two differ from the rest.
bool varies(const Array& losses) {
    constexpr Index flukes = 2;
    return std::ranges::all_of(losses,
                               [&](double loss) { return (losses != loss).count() > flukes; });
}

std::vector<double> sorted(const Array& values) {
    std::vector<double> list(values.begin(), values.end());
    std::ranges::sort(list);
    return list;
}

/// The highest of the values that are not far out. Those lie past a gap, in the top quarter, that is
/// wider than the bulk of the values.
double fence(const Array& values) {
    const std::vector<double> list = sorted(values);
    const double bottom = list[list.size() / 8];
    const auto last = std::adjacent_find(list.end() - 1 - (std::ssize(list) / 4), list.end(),
                                         [&](double a, double b) { return b - a > a - bottom; });
    return last != list.end() ? *last : list.back();
}

/// A model would take any axis to explain an outlier. So it is fitted again without the losses that
/// are far out, and without those that surprise it, in case they are likelier to be flukes.
gp::SparseModel robust_model(const Matrix& points, const std::vector<bool>& ordered,
                             const Array& losses, Index all_axes) {
    constexpr double great_surprise = 3;
    // One trial in twenty is a fluke, of any size within some powers of ten, up or down.
    constexpr double rarity = 200;
    const Array distances = (losses - sorted(losses)[static_cast<std::size_t>(losses.size() / 2)]).abs();
    const Array fluke_evidence = -(distances > 0).select(distances, distances.mean()).log() - std::log(rarity);
    gp::SparseModel best(points, ordered, losses, all_axes);
    double best_evidence = best.evidence();
    Indices rows(static_cast<std::size_t>(losses.size()));
    std::iota(rows.begin(), rows.end(), 0);
    const auto try_with = [&](const Eigen::ArrayX<bool>& is_usual) {
        Indices kept;
        for (Index k = 0; const Index row : rows) {
            if (is_usual[k++]) {
                kept.push_back(row);
            }
        }
        if (kept == rows || !varies(losses(kept))) {
            return;
        }
        gp::SparseModel model(points(kept, Eigen::all), ordered, losses(kept), all_axes);
        const double evidence = model.evidence() + fluke_evidence.sum() - fluke_evidence(kept).sum();
        if (evidence > best_evidence) {
            best = std::move(model);
            best_evidence = evidence;
            rows = std::move(kept);
        }
    };
    try_with(losses <= fence(losses) && losses >= -fence(-losses));
    try_with(best.surprises().abs() < great_surprise);
    return best;
}

void add_with_parents(const Space& space, std::size_t axis, std::vector<std::size_t>& axes) {
    if (has(axes, axis)) {
        return;
    }
    axes.push_back(axis);
    for (const Condition& condition : space[axis].when) {
        const auto parent = std::ranges::find(space, condition.parent, &Parameter::name);
        add_with_parents(space, static_cast<std::size_t>(parent - space.begin()), axes);
    }
}

/// Jansen's estimate: how much the prediction changes when one axis alone is drawn again.
std::vector<double> total_effects(const Domain& domain, const gp::SparseModel& model,
                                  const Indices& axes, const std::vector<Units>& trials) {
    std::vector<std::size_t> acting;
    for (Index i = 0; const Index axis : axes) {
        if (model.needs(i++)) {
            add_with_parents(domain.spec().space, static_cast<std::size_t>(axis), acting);
        }
    }
    Random random(0, 0);
    const auto predict = [&](std::vector<Units> points) {
        for (Units& units : points) {
            domain.settle(units, random);
        }
        return model.predict(places_of(domain, std::move(points), trials)(Eigen::all, axes));
    };
    std::vector<Units> points(draws, Units(domain.size()));
    for (Units& units : points) {
        std::ranges::generate(units, [&] { return random.uniform(); });
    }
    const Array before = predict(points);
    std::vector<double> effects(domain.size());
    for (const std::size_t axis : acting) {
        std::vector<Units> moved = points;
        for (Units& units : moved) {
            units[axis] = random.uniform();
        }
        effects[axis] = (predict(std::move(moved)) - before).square().mean();
    }
    return effects;
}

} // namespace

Importances importances_of(const Domain& domain, const std::vector<Units>& points,
                           const std::vector<double>& losses) {
    if (points.size() < Importances::fewest_trials) {
        return {};
    }
    // Quartered, so that no difference overflows.
    const Array values = Eigen::Map<const Array>(losses.data(), std::ssize(losses)) / 4;
    const Matrix places = places_of(domain, points, points);
    Indices varied;
    for (Index i = 0; i < places.cols(); ++i) {
        if (places.col(i).minCoeff() < places.col(i).maxCoeff()) {
            varied.push_back(i);
        }
    }
    const Indices axes = screened(domain, varied, places, values);
    std::vector<bool> ordered;
    for (const Index axis : axes) {
        ordered.push_back(is_ordered(domain, axis));
    }
    const Indices rows = thinned(places(Eigen::all, axes), ordered);
    if (axes.empty() || !varies(values(rows))) {
        return {};
    }
    const gp::SparseModel model =
        robust_model(places(rows, axes), ordered, values(rows), std::ssize(varied));
    std::vector<double> shares = total_effects(domain, model, axes, points);
    const double sum = std::accumulate(shares.begin(), shares.end(), 0.0);
    if (!std::isnormal(sum)) {
        return {};
    }
    for (double& share : shares) {
        share /= sum;
    }
    return {std::move(shares), model.explained()};
}

} // namespace ztune
