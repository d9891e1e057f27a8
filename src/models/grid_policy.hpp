// What the policies that are solved on a grid share: an Ornstein–Uhlenbeck lattice, and refinement.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "telescope/lanes.hpp"
#include "telescope/stopping/course.hpp"

namespace telescope {

inline constexpr double never = 1e30;  ///< a threshold that no state reaches

/// (1 − e^(−κt))/κ
long double decayed_time(long double kappa, long double t);

/// du = −κu dt + σ dW from 0.
struct Factor {
  double kappa = 0, sigma = 0;

  [[nodiscard]] double deviation(double t) const;
};

/// Equally spaced values of a factor, and the expectation over one step: by the trapezoidal rule, or from
/// three nodes where they lie too far apart for that.
class Lattice {
 public:
  /// It spans [−reach, reach], with `density` nodes to the deviation of a step of length h.
  Lattice(Factor factor, double h, double reach, double density);

  [[nodiscard]] std::size_t size() const { return first_.size(); }
  [[nodiscard]] double spacing() const { return spacing_; }
  [[nodiscard]] double at(std::size_t node) const { return spacing_ * (static_cast<double>(node) - centre_); }
  [[nodiscard]] std::size_t centre() const { return size() / 2; }
  /// Nodes that one expectation reads.
  [[nodiscard]] std::size_t band() const { return band_; }

  /// Of the numbers that start at `values` for node 0, and `stride` further on for each next node.
  template <class Real>
  [[nodiscard]] Real expect(std::size_t node, const double* values, std::size_t stride) const {
    const double* weights = &weights_[node * band_];
    const auto value = [&](std::size_t j) { return load_pack<Real>(values + (first_[node] + j) * stride); };
    // The band is odd. Two sums hide each other's latency.
    Real even = weights[0] * value(0), odd = 0;
    for (std::size_t j = 1; j < band_; j += 2) {
      odd = fma(weights[j], value(j), odd);
      even = fma(weights[j + 1], value(j + 1), even);
    }
    return even + odd;
  }

 private:
  double spacing_, centre_;
  std::size_t band_;
  std::vector<std::size_t> first_;
  std::vector<double> weights_;
};

/// Across one cell the gain from acting goes linearly from `a` to `b`. The mean that is lost there by acting
/// only past the fraction `from` of the way.
template <class Real>
Real regret(const Real& a, const Real& b, const Real& from) {
  const Real top = max(max(a, b), 0.0), t = min(max(from, 0.0), 1.0);
  const Real best = select(a > 0.0 && b > 0.0, 0.5 * (a + b), top * top / (2.0 * abs(b - a) + 1e-300));
  return best - (1.0 - t) * (0.5 * (fma(t, b - a, a) + b));
}

struct GridSolution {
  std::vector<double> policy;
  double value = 0;
  double earlier_loss = 0;  ///< of the policy from the grid before, on this one
  double cost = 0;          ///< in steps of a path

  static void fields(auto& self, const auto& visit) { visit(self.policy, self.value, self.earlier_loss); }
};

using GridSolver = std::function<GridSolution(int density, const std::vector<double>& earlier)>;

/// Solves on grids of 1, 2, 4, … times the density, each given the policy before it, until that one loses
/// little of what `wanted_error(value)` allows. The last policy is better still, and is charged that loss.
GridSolution refine(Trainer& trainer, const std::function<double(double value)>& wanted_error);

/// Answers its questions, whose task is `solve`. On a worker, so that rank 0 can still stop in time.
void solve_grid(const GridSolver& solve, const Knowledge& question, Batch& batch);

}  // namespace telescope
