#include "estimator/controls.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

namespace telescope {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

/// V(c) = Var(y − c·g) on one term.
struct Quadratic {
  Quadratic(const ProbeLayout& layout, const Statistics& statistics, std::size_t output)
      : gg(layout.features, layout.features), gy(layout.features) {
    const auto moments = [&](std::size_t at) { return statistics.outputs[at].value; };
    const auto covariance = [&](std::size_t item, std::size_t j) {
      return moments(layout.product(item, j)).mean -
             moments(layout.value(item)).mean * moments(layout.value(j)).mean;
    };
    const std::size_t y = layout.features + output;
    yy = moments(layout.value(y)).variance();
    for (Index i = 0; i < gy.size(); ++i) {
      gy(i) = covariance(y, i);
      for (Index j = 0; j < gy.size(); ++j) gg(i, j) = covariance(i, j);
    }
  }

  double operator()(const VectorXd& c) const {
    return std::max(yy - 2 * c.dot(gy) + c.dot(gg * c), 1e-8 * yy);
  }

  MatrixXd gg;
  VectorXd gy;
  double yy;
};

}  // namespace

ControlFit fit_controls(const ProbeLayout& layout, const std::vector<Probe>& probes, const Probe& unpaired,
                        std::size_t output) {
  const auto size = static_cast<Index>(layout.features);
  std::vector<Quadratic> variances;
  variances.reserve(probes.size());
  for (const Probe& probe : probes) variances.emplace_back(layout, probe.statistics, output);

  // A feature would add error that no one sees if the pilot has not seen its tail, if its mean is far from
  // zero, or if pairing has cancelled it down to rounding.
  VectorXd usable(size);
  for (Index j = 0; j < size; ++j) {
    const Moments& feature = probes.front().statistics.outputs[layout.value(j)].value;
    const double deviation = std::sqrt(feature.variance());
    const bool sound =
        static_cast<double>(feature.count) >= 10 * feature.kurtosis() && std::abs(feature.mean) < deviation &&
        feature.variance() > 1e-12 * unpaired.statistics.outputs[layout.value(j)].value.variance();
    usable(j) = sound ? 1 / deviation : 0;
  }

  // Reweighted least squares: √V is replaced by its tangent at the last coefficients.
  VectorXd c = VectorXd::Zero(size);
  for (int pass = 0; pass < 5; ++pass) {
    MatrixXd gg = MatrixXd::Zero(size, size);
    VectorXd gy = VectorXd::Zero(size);
    for (std::size_t t = 0; t < probes.size(); ++t) {
      const double weight = variances[t].yy > 0 ? probes[t].weight / std::sqrt(variances[t](c)) : 0;
      gg += weight * variances[t].gg;
      gy += weight * variances[t].gy;
    }
    gg = gg.cwiseProduct(usable * usable.transpose());
    gg.diagonal().array() += 1e-7 * gg.trace() + 1e-300;  // features may be collinear
    c = (1 - least_residual) * usable.cwiseProduct(gg.ldlt().solve(usable.cwiseProduct(gy)));
  }

  ControlFit fit{{c.begin(), c.end()}};
  for (std::size_t t = 0; t < probes.size(); ++t) {
    fit.plain_work += probes[t].weight * std::sqrt(variances[t].yy);
    fit.work += probes[t].weight * std::sqrt(variances[t](c));
  }
  return fit;
}

}  // namespace telescope
