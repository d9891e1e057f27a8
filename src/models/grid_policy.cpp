#include "models/grid_policy.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace telescope {
namespace {

constexpr double most_cost = 2e9;  // of a grid that may still be refined
constexpr int most_density = 64;
constexpr double least_for_trapezoids = 0.7;  // nodes to a step's deviation

/// Weights on −1, 0 and 1 with this mean, and this variance or the least that the mean allows.
void match_moments(double mean, double variance, std::span<double> weights) {
  const double second = std::max(variance + mean * mean, std::abs(mean));
  weights[0] = (second - mean) / 2;
  weights[1] = std::max(1 - second, 0.0);
  weights[2] = (second + mean) / 2;
}

struct Grid {
  Task task = Task::solve;
  int density = 1;
  std::vector<double> earlier;

  static void fields(auto& self, const auto& visit) { visit(self.task, self.density, self.earlier); }
};

}  // namespace

long double decayed_time(long double kappa, long double t) {
  return kappa == 0 ? t : -std::expm1(-kappa * t) / kappa;
}

double Factor::deviation(double t) const {
  return sigma * std::sqrt(static_cast<double>(decayed_time(2 * kappa, t)));
}

Lattice::Lattice(Factor factor, double h, double reach, double density)
    : spacing_(factor.deviation(h) / density),
      centre_(std::ceil(reach / spacing_)),
      band_(density < least_for_trapezoids
                ? 3
                : 1 + 2 * static_cast<std::size_t>(
                              std::min(std::ceil((5.5 + factor.deviation(h)) * density), centre_))),
      first_(2 * static_cast<std::size_t>(centre_) + 1),
      weights_(size() * band_) {
  for (std::size_t node = 0; node < size(); ++node) {
    const double mean = centre_ + at(node) * std::exp(-factor.kappa * h) / spacing_;
    first_[node] = static_cast<std::size_t>(std::clamp(std::round(mean) - static_cast<double>(band_ - 1) / 2,
                                                       0.0, static_cast<double>(size() - band_)));
    const std::span row(&weights_[node * band_], band_);
    const double offset = mean - static_cast<double>(first_[node]);
    if (density < least_for_trapezoids) {
      match_moments(offset - 1, square(density), row);
    } else {
      for (std::size_t j = 0; j < band_; ++j)
        row[j] = normal_pdf((static_cast<double>(j) - offset) / density);
    }
    const double sum = std::accumulate(row.begin(), row.end(), 0.0);
    for (double& weight : row) weight /= sum;
  }
}

GridSolution refine(Trainer& trainer, const std::function<double(double)>& wanted_error) {
  GridSolution solution;
  for (int density = 1;; density *= 2) {
    const double before = trainer.cost_spent();
    solution = from_knowledge<GridSolution>(
        trainer.study(to_knowledge(Grid{Task::solve, density, solution.policy}), 1));
    const double allowed = wanted_error(solution.value) / 4, cost = trainer.cost_spent() - before;
    if (density > 1 && (solution.earlier_loss < allowed || density == most_density ||
                        cost > std::min(most_cost, trainer.budget_left() / 16))) {
      return solution;
    }
  }
}

void solve_grid(const GridSolver& solve, const Knowledge& question, Batch& batch) {
  const auto grid = from_knowledge<Grid>(question);
  const GridSolution solution = solve(grid.density, grid.earlier);
  batch.sums = to_knowledge(solution);
  batch.cost = solution.cost;
}

}  // namespace telescope
