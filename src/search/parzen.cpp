#include "search/parzen.hpp"

#include <algorithm>
#include <numeric>

namespace ztune {
namespace {

/// The width of a lone point's kernel. It narrows with more points, at Scott's rate.
constexpr double max_bandwidth = 0.2;

double normal_mass(double from, double to) {
    return (std::erf(to / std::numbers::sqrt2) - std::erf(from / std::numbers::sqrt2)) / 2;
}

} // namespace

ParzenEstimator::ParzenEstimator(const SearchSpace& space, std::vector<UnitVector> points,
                                 std::vector<double> weights)
    : points_(std::move(points)), weights_(std::move(weights)) {
    const auto count = static_cast<double>(std::max<std::size_t>(points_.size(), 1));
    const double width =
        max_bandwidth * std::pow(count, -1 / (static_cast<double>(space.size()) + 4));
    for (const Parameter& parameter : space) {
        const auto size = static_cast<double>(parameter.size().value_or(0));
        if (!parameter.is_ordered()) {
            axes_.push_back({size, 1 / (count + 1)});
        } else {
            // Wide enough to reach a stepped parameter's neighbouring values.
            axes_.push_back({0, size > 0 ? std::max(width, 0.5 / size) : width});
        }
    }

    weights_.push_back(points_.empty() ? 1 : std::reduce(weights_.begin(), weights_.end()) / count);
    const double total = std::reduce(weights_.begin(), weights_.end());
    for (double& weight : weights_) {
        weight /= total;
    }
    for (std::size_t k = 0; k < points_.size(); ++k) {
        double scale = std::log(weights_[k]);
        for (std::size_t i = 0; i < axes_.size(); ++i) {
            const double centre = points_[k][i];
            const double spread = axes_[i].bandwidth;
            if (axes_[i].choices == 0 && !std::isnan(centre)) {
                scale -= std::log(spread * std::sqrt(2 * std::numbers::pi) *
                                  normal_mass(-centre / spread, (1 - centre) / spread));
            }
        }
        log_scales_.push_back(scale);
    }
}

UnitVector ParzenEstimator::sample(Random& random) const {
    std::size_t kernel = 0;
    for (double left = random.uniform(); kernel < points_.size() && left >= weights_[kernel];) {
        left -= weights_[kernel++];
    }
    UnitVector units;
    for (std::size_t i = 0; i < axes_.size(); ++i) {
        const Axis& axis = axes_[i];
        if (kernel == points_.size() || std::isnan(points_[kernel][i]) ||
            (axis.choices > 0 && random.uniform() < axis.bandwidth)) {
            units.push_back(random.uniform());
            continue;
        }
        double unit = axis.choices > 0 ? points_[kernel][i] : -1;
        while (unit < 0 || unit > 1) {
            unit = points_[kernel][i] + (axis.bandwidth * random.normal());
        }
        units.push_back(unit);
    }
    return units;
}

double ParzenEstimator::log_density(const UnitVector& units) const {
    std::vector<double> terms = log_scales_;
    for (std::size_t i = 0; i < axes_.size(); ++i) {
        const Axis& axis = axes_[i];
        const double same = std::log(axis.bandwidth + ((1 - axis.bandwidth) * axis.choices));
        const double other = std::log(axis.bandwidth);
        for (std::size_t k = 0; k < points_.size(); ++k) {
            const double distance = (units[i] - points_[k][i]) / axis.bandwidth;
            if (std::isnan(distance)) {
                continue;
            }
            if (axis.choices > 0) {
                terms[k] += distance == 0 ? same : other;
            } else {
                terms[k] -= distance * distance / 2;
            }
        }
    }
    terms.push_back(std::log(weights_.back()));
    const double largest = std::ranges::max(terms);
    double sum = 0;
    for (const double term : terms) {
        sum += std::exp(term - largest);
    }
    return largest + std::log(sum);
}

} // namespace ztune
