// Each solver follows W, the bond's value less par. It earns (coupon − r)·par, and a put makes it max(W, 0).
#include "models/bond_policies.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <span>

namespace telescope {
namespace {

struct Crossing {
  double v, u;
};

std::vector<double> never_putting(Dates dates) {
  std::vector<double> cubics(Threshold::terms * (dates.count() + 1));
  for (std::size_t at = 0; at < cubics.size(); at += Threshold::terms) cubics[at] = never;
  return cubics;
}

/// Least squares, weighted by where v is likely to be. Where the edge leaves the grid, a line is safer.
void fit_cubic(std::span<const Crossing> crossings, double deviation, double* cubic) {
  const double scale = deviation > 0 ? 1 / deviation : 1;
  Eigen::Matrix4d gram = Eigen::Matrix4d::Zero();
  Eigen::Vector4d sums = Eigen::Vector4d::Zero();
  double missed = 0, side = 0;
  for (const auto& [v, u] : crossings) {
    const double z = v * scale, weight = std::exp(-z * z / 3);
    const Eigen::Vector4d powers(1, z, z * z, z * z * z);
    if (std::abs(u) == never) {
      missed += weight, side += weight * u;
      continue;
    }
    gram += weight * powers * powers.transpose();
    sums += weight * u * powers;
  }
  cubic[0] = std::copysign(never, side);
  if (gram(0, 0) <= missed / 4) return;
  const double stiffness = missed > gram(0, 0) / 10 ? 1e6 : 1e-9;
  gram.diagonal() += gram(0, 0) * Eigen::Vector4d(0, 1e-12, stiffness, stiffness);
  const Eigen::Vector4d fit = gram.ldlt().solve(sums);
  for (Eigen::Index power = 0; power < fit.size(); ++power)
    cubic[power] = fit(power) * std::pow(scale, power);
}

/// Where W, at equally spaced values of u, last falls below 0.
double last_crossing(std::span<const double> w, double first_u, double spacing) {
  if (w.back() >= 0) return never;
  const auto above = std::find_if(w.rbegin(), w.rend(), [](double x) { return x >= 0; });
  if (above == w.rend()) return -never;
  return first_u + spacing * (static_cast<double>(w.rend() - above - 1) + *above / (*above - above[-1]));
}

/// W after a time at the rate r, from `later`.
auto earn(const auto& later, const auto& r, double coupon, double time) {
  const auto annuity = time * (1.0 - 0.5 * time * r);
  return fma(annuity, face * (coupon - r) - r * later, later);
}

/// W, and what an earlier policy loses, on a grid with a rim of one cell. A row runs along u.
class Plane {
 public:
  Plane(const ShortRate& rate, const BondTerms& terms, int density)
      : rate_(rate),
        terms_(terms),
        columns_(2 * pack_size * density),
        rows_(rate.v.sigma > 0 ? std::min(12 * density, 48) + 1 : 1),
        du_(10 * rate.u.deviation(terms.maturity) / static_cast<double>(columns_)),
        dv_(rows_ > 1 ? 8 * rate.v.deviation(terms.maturity) / static_cast<double>(rows_ - 1) : 1),
        value_(width() * (rows_ + 2)),
        loss_(value_),
        next_(value_) {}

  [[nodiscard]] double cells() const { return static_cast<double>(rows_ * columns_); }
  [[nodiscard]] double value() const { return value_[cell(rows_ / 2, columns_ / 2)]; }
  [[nodiscard]] double loss() const { return std::max(loss_[cell(rows_ / 2, columns_ / 2)], 0.0); }

  /// Steps a year that keep the scheme stable.
  [[nodiscard]] double least_step_rate() const {
    return std::max(1.25 * (square(rate_.u.sigma / du_) + square(rate_.v.sigma / dv_)),
                    13 * std::max(rate_.u.kappa, rate_.v.kappa));
  }

  void step_back(double middle, double dt, bool with_loss) {
    diffuse(value_, middle, dt, true);
    if (with_loss) diffuse(loss_, middle, dt, false);
  }

  /// Puts where that pays, and finds where that is.
  void put(std::size_t date, const Threshold& earlier, double* cubic) {
    std::vector<Crossing> crossings;
    for (std::size_t row = 0; row < rows_; ++row) {
      double* w = &value_[cell(row, 0)];
      crossings.push_back({v(row), last_crossing({w, columns_}, u(0), du_)});
      const double edge = earlier.cubics.empty() ? never : earlier.at(date, v(row));
      w[-1] = w[0];
      vectorised([&]<class Real>() {
        for (std::size_t column = columns_; column > 0;) {
          column -= pack_size;
          const Real here = Real::load(w + column),
                     from = (edge - u(column)) / du_ + 1 - lane_numbers<Real>();
          double* lost = &loss_[cell(row, column)];
          (select(here < 0.0, 0.0, Real::load(lost)) + regret(-Real::load(w + column - 1), -here, from))
              .store(lost);
          max(here, 0.0).store(w + column);
        }
      });
    }
    fit_cubic(crossings, rate_.v.deviation(terms_.maturity), cubic);
  }

 private:
  [[nodiscard]] std::size_t width() const { return columns_ + 2; }
  [[nodiscard]] std::size_t cell(std::size_t row, std::size_t column) const {
    return (row + 1) * width() + column + 1;
  }
  [[nodiscard]] double u(std::size_t column) const {
    return du_ * (static_cast<double>(column) - static_cast<double>(columns_) / 2);
  }
  [[nodiscard]] double v(std::size_t row) const {
    return dv_ * (static_cast<double>(row) - static_cast<double>(rows_ - 1) / 2);
  }

  // The rim repeats the cells inside it. Paths seldom get there, and the drift leads away from it.
  void diffuse(std::vector<double>& grid, double middle, double dt, bool earns) {
    for (std::size_t row = 0; row < rows_; ++row) {
      grid[cell(row, 0) - 1] = grid[cell(row, 0)];
      grid[cell(row, columns_)] = grid[cell(row, columns_ - 1)];
    }
    std::copy_n(&grid[width()], width(), grid.begin());
    std::copy_n(&grid[rows_ * width()], width(), &grid[(rows_ + 1) * width()]);

    const double along = dt * square(rate_.u.sigma / du_) / 2, across = dt * square(rate_.v.sigma / dv_) / 2;
    const double corner = dt * rate_.rho * rate_.u.sigma * rate_.v.sigma / (4 * du_ * dv_),
                 mean = rate_.mean(middle);
    const auto up = static_cast<std::ptrdiff_t>(width());
    vectorised([&]<class Real>() {
      for (std::size_t row = 0; row < rows_; ++row) {
        const double pull_v = dt * rate_.v.kappa * v(row) / (2 * dv_);
        for (std::size_t column = 0; column < columns_; column += pack_size) {
          const auto at = [&](std::ptrdiff_t offset) {
            return Real::load(&grid[cell(row, column)] + offset);
          };
          const Real place = fma(du_, lane_numbers<Real>(), u(column));
          const Real pull_u = place * (dt * rate_.u.kappa / (2 * du_));
          Real w = corner * (at(up + 1) - at(up - 1) - at(1 - up) + at(-1 - up));
          w = fma(along - pull_u, at(1), fma(along + pull_u, at(-1), w));
          w = fma(across - pull_v, at(up), fma(across + pull_v, at(-up), w));
          w = fma(1 - 2 * (along + across), at(0), w);
          const Real r = place + (mean + v(row));
          (earns ? earn(w, r, terms_.coupon, dt) : w * (1.0 - dt * r)).store(&next_[cell(row, column)]);
        }
      }
    });
    grid.swap(next_);
  }

  const ShortRate& rate_;
  const BondTerms& terms_;
  std::size_t columns_, rows_;
  double du_, dv_;
  std::vector<double> value_, loss_, next_;
};

}  // namespace

std::vector<double> cubics_through(const ShortRate& rate, const BondTerms& terms, Dates dates,
                                   const std::function<double(std::size_t, double)>& edge) {
  std::vector<double> cubics = never_putting(dates);
  for (std::size_t date = 1; date < dates.count(); ++date) {
    if (!terms.is_open(dates.time(date))) continue;
    const double deviation = rate.v.deviation(dates.time(date));
    std::vector<Crossing> crossings;
    for (const double z : {-1.8, -0.6, 0.6, 1.8})
      crossings.push_back({z * deviation, edge(date, z * deviation)});
    fit_cubic(crossings, deviation, &cubics[Threshold::terms * date]);
  }
  return cubics;
}

GridSolution by_dynamic_programming(const ShortRate& rate, const BondTerms& terms, Dates dates) {
  const double h = dates.spacing();
  const Lattice lattice(rate.u, h, 5 * rate.u.deviation(terms.maturity), 4);
  std::vector<double> w(lattice.size()), later = w;
  GridSolution solution{never_putting(dates)};
  for (std::size_t date = dates.count() - 1; date > 0; --date) {
    const double t = dates.time(date);
    for (std::size_t node = 0; node < w.size(); ++node)
      later[node] = earn(w[node], rate.mean(t + h) + lattice.at(node), terms.coupon, h / 2);
    for (std::size_t node = 0; node < w.size(); ++node)
      w[node] = earn(lattice.expect<double>(node, later.data(), 1), rate.mean(t) + lattice.at(node),
                     terms.coupon, h / 2);
    if (!terms.is_open(t)) break;
    solution.policy[Threshold::terms * date] = last_crossing(w, lattice.at(0), lattice.spacing());
    for (double& value : w) value = std::max(value, 0.0);
  }
  solution.cost = static_cast<double>(dates.count() * lattice.size() * lattice.band());
  return solution;
}

GridSolution by_finite_differences(const ShortRate& rate, const BondTerms& terms, Dates dates, int density,
                                   const std::vector<double>& earlier) {
  Plane plane(rate, terms, density);
  const Threshold earlier_rule{dates, earlier};
  const int steps = static_cast<int>(std::ceil(plane.least_step_rate() * dates.spacing()));
  const double dt = dates.spacing() / steps;
  GridSolution solution{never_putting(dates)};
  for (std::size_t date = dates.count(); date-- > 0;) {
    for (int step = steps; step > 0; --step)
      plane.step_back(dates.time(date) + (step - 0.5) * dt, dt, !earlier.empty());
    if (date > 0 && terms.is_open(dates.time(date)))
      plane.put(date, earlier_rule, &solution.policy[Threshold::terms * date]);
  }
  solution.value = face + plane.value();
  solution.earlier_loss = plane.loss();
  solution.cost = plane.cells() * steps * static_cast<double>(dates.count());
  return solution;
}

}  // namespace telescope
