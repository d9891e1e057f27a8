// Each solver follows W, the bond's value less par. It earns (coupon − r)·par, and a put makes it max(W, 0).
#include "models/bond_policies.hpp"

#include <Eigen/QR>
#include <algorithm>
#include <bit>
#include <optional>
#include <span>

namespace telescope {
namespace {

struct Crossing {
  double v, u;
};

/// A Threshold's table in the making.
struct Table {
  Table(Dates dates, std::size_t degree) : width(degree + 3), numbers(width * (dates.count() + 1)) {
    for (std::size_t date = 0; date <= dates.count(); ++date) row(date).back() = never;
  }
  std::span<double> row(std::size_t date) { return std::span(numbers).subspan(width * date, width); }

  std::size_t width;
  std::vector<double> numbers;
};

/// Least squares, weighted by where v is likely to be, over the v whose edge is within `reach`.
void fit_row(std::span<const Crossing> crossings, double deviation, double reach, std::span<double> row) {
  const auto alike = [&](std::size_t i, std::size_t j) {
    return std::abs(crossings[i].u) == never && crossings[i].u == crossings[j].u;
  };
  while (crossings.size() > 1 && alike(0, 1)) crossings = crossings.subspan(1);
  while (crossings.size() > 1 && alike(crossings.size() - 1, crossings.size() - 2))
    crossings = crossings.first(crossings.size() - 1);
  row[0] = crossings.front().v;
  row[1] = crossings.back().v;
  row.back() = crossings.front().u;
  if (row[0] == row[1]) return;

  const double scale = 0.5 / deviation;
  const auto terms = static_cast<Eigen::Index>(std::min(row.size() - 2, 1 + crossings.size() / 2));
  Eigen::MatrixXd powers(crossings.size(), terms);
  Eigen::VectorXd edges(crossings.size());
  for (Eigen::Index i = 0; i < edges.size(); ++i) {
    const auto [v, u] = crossings[i];
    // An edge that has left the grid is somewhere beyond it.
    powers(i, 0) = std::exp(-0.75 * square(v * scale)) * (std::abs(u) == never ? 0.01 : 1);
    for (Eigen::Index k = 1; k < terms; ++k) powers(i, k) = powers(i, k - 1) * v * scale;
    edges(i) = powers(i, 0) * std::clamp(u, -reach, reach);
  }
  const Eigen::VectorXd fit = powers.colPivHouseholderQr().solve(edges);
  for (Eigen::Index k = 0; k < terms; ++k) row.rbegin()[k] = fit(k) * std::pow(scale, k);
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
        du_(10 * std::hypot(rate.u.deviation(terms.maturity), 0.7 * rate.v.deviation(terms.maturity)) /
            static_cast<double>(columns_)),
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

  /// Puts where that pays, and fits a threshold to it. The loss is the greater of its own and `earlier`'s.
  void put(std::size_t date, const std::optional<Threshold>& earlier, std::span<double> threshold) {
    std::vector<Crossing> crossings;
    for (std::size_t row = 0; row < rows_; ++row)
      crossings.push_back({v(row), last_crossing({&value_[cell(row, 0)], columns_}, u(0), du_)});
    fit_row(crossings, rate_.v.deviation(terms_.maturity), -1.1 * u(0), threshold);

    vectorised([&]<class Real>() {
      for (std::size_t row = 0; row < rows_; ++row) {
        const double own = Threshold::on_row(threshold, v(row)),
                     old = earlier ? earlier->at(date, v(row)) : own;
        double* w = &value_[cell(row, 0)];
        w[-1] = w[0];
        for (std::size_t column = columns_; column > 0;) {
          column -= pack_size;
          const Real here = Real::load(w + column);
          const auto lost_at = [&](double edge) {
            return regret(-Real::load(w + column - 1), -here,
                          (edge - u(column)) / du_ + 1 - lane_numbers<Real>());
          };
          double* lost = &loss_[cell(row, column)];
          (select(here < 0.0, 0.0, Real::load(lost)) + max(lost_at(own), lost_at(old))).store(lost);
          max(here, 0.0).store(w + column);
        }
      }
    });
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

std::vector<double> thresholds_through(const ShortRate& rate, const BondTerms& terms, Dates dates,
                                       const std::function<double(std::size_t, double)>& edge) {
  Table table(dates, 2);
  for (std::size_t date = 1; date < dates.count(); ++date) {
    if (!terms.is_open(dates.time(date))) continue;
    const double deviation = rate.v.deviation(dates.time(date));
    std::vector<Crossing> crossings;
    for (const double z : {-2.7, -0.9, 0.9, 2.7})
      crossings.push_back({z * deviation, edge(date, z * deviation)});
    fit_row(crossings, deviation, 4 * rate.u.deviation(dates.time(date)), table.row(date));
  }
  return table.numbers;
}

GridSolution by_dynamic_programming(const ShortRate& rate, const BondTerms& terms, Dates dates) {
  const double h = dates.spacing();
  const Lattice lattice(rate.u, h, 5 * rate.u.deviation(terms.maturity), 4);
  std::vector<double> w(lattice.size()), later = w;
  Table table(dates, 0);
  for (std::size_t date = dates.count() - 1; date > 0; --date) {
    const double t = dates.time(date);
    for (std::size_t node = 0; node < w.size(); ++node)
      later[node] = earn(w[node], rate.mean(t + h) + lattice.at(node), terms.coupon, h / 2);
    for (std::size_t node = 0; node < w.size(); ++node)
      w[node] = earn(lattice.expect<double>(node, later.data(), 1), rate.mean(t) + lattice.at(node),
                     terms.coupon, h / 2);
    if (!terms.is_open(t)) break;
    table.row(date).back() = last_crossing(w, lattice.at(0), lattice.spacing());
    for (double& value : w) value = std::max(value, 0.0);
  }
  return {.policy = table.numbers,
          .cost = static_cast<double>(dates.count() * lattice.size() * lattice.band())};
}

GridSolution by_finite_differences(const ShortRate& rate, const BondTerms& terms, Dates dates, int density,
                                   const std::vector<double>& earlier) {
  Plane plane(rate, terms, density);
  const auto earlier_rule = earlier.empty() ? std::nullopt : std::make_optional<Threshold>(dates, earlier);
  const int steps = static_cast<int>(std::ceil(plane.least_step_rate() * dates.spacing()));
  const double dt = dates.spacing() / steps;
  Table table(dates, std::min<std::size_t>(2 + 2 * std::bit_width(static_cast<unsigned>(density)), 10));
  for (std::size_t date = dates.count(); date-- > 0;) {
    for (int step = steps; step > 0; --step)
      plane.step_back(dates.time(date) + (step - 0.5) * dt, dt, !earlier.empty());
    if (date > 0 && terms.is_open(dates.time(date))) plane.put(date, earlier_rule, table.row(date));
  }
  return {table.numbers, face + plane.value(), plane.loss(),
          plane.cells() * steps * static_cast<double>(dates.count())};
}

}  // namespace telescope
