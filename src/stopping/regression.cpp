#include "telescope/stopping/regression.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <utility>

namespace telescope {
namespace {

constexpr std::size_t highest_power = 8;
// Laguerre polynomials live on the positive axis, and are least alike about here.
constexpr double laguerre_centre = 3;

}  // namespace

Regression::Regression(Dates dates, Survey survey, std::vector<int> orders)
    : dates(dates),
      survey_(std::move(survey)),
      orders_(std::move(orders)),
      coefficients_(dates.count() + 1, {-1.0}),
      typical_margin_(dates.count() + 1) {}

Regression Regression::on(Dates other) const {
  Regression rule = *this;
  rule.dates = other;
  rule.coefficients_.assign(other.count() + 1, {-1.0});
  rule.typical_margin_.assign(other.count() + 1, 0);
  for (std::size_t date = 1; date < other.count() && dates.count() > 1; ++date) {
    const double from_end = std::round((dates.maturity - other.time(date)) / dates.spacing());
    const std::size_t nearest =
        dates.count() - std::clamp<std::size_t>(static_cast<std::size_t>(from_end), 1, dates.count() - 1);
    rule.coefficients_[date] = coefficients_[nearest];
    rule.typical_margin_[date] = typical_margin_[nearest];
  }
  return rule;
}

// In order of degree, so that the coefficients in hand stay those of the first terms. Each term adds a
// feature after all of its parent's, which makes every product once.
Regression Regression::with_degree(int degree) const {
  Regression rule = *this;
  rule.terms_ = {{}};
  std::vector<int> degrees{0};
  for (int total = 1; total <= degree; ++total) {
    std::vector<Product> more;
    for (std::size_t parent = 0; parent < degrees.size(); ++parent) {
      for (std::size_t i = parent == 0 ? 0 : rule.terms_[parent].feature + 1; i < features(); ++i) {
        const auto [power, rest] = std::div(total - degrees[parent], orders_[i]);
        if (rest == 0 && power <= static_cast<int>(highest_power))
          more.push_back({parent, i, static_cast<std::size_t>(power)});
      }
    }
    if (rule.terms_.size() + more.size() > most_terms) break;
    rule.terms_.insert(rule.terms_.end(), more.begin(), more.end());
    degrees.resize(rule.terms_.size(), total);
  }
  return rule.terms_.size() > terms_.size() ? rule : *this;
}

/// Calls `use(index, value)` for each term, on one pack of each feature.
template <class Real>
void Regression::expand(const double* features, std::size_t stride, const auto& use) const {
  std::array<Real, most_terms> values;                                            // NOLINT(*-member-init)
  std::array<std::array<std::size_t, highest_power + 1>, most_features> alone{};  // where each L_n(u_i) is
  use(0, values[0] = 1);
  for (std::size_t k = 1; k < terms_.size(); ++k) {
    const auto [parent, i, n] = terms_[k];
    if (parent != 0) {
      values[k] = values[parent] * values[alone[i][n]];
    } else if (n == 1) {
      values[k] = fma(survey_.centre[i] - Real::load(features + i * stride), 1 / survey_.scale[i],
                      1 - laguerre_centre);
    } else {  // n L_n = (2n − 1 − u) L_(n−1) − (n − 1) L_(n−2), and L_1 = 1 − u
      const auto m = static_cast<double>(n - 1);
      values[k] = fma(values[alone[i][1]] + 2 * m, values[alone[i][n - 1]], -m * values[alone[i][n - 2]]) *
                  (1 / (m + 1));
    }
    if (parent == 0) alone[i][n] = k;
    use(k, values[k]);
  }
}

void Regression::evaluate(std::size_t date, double* packs) const {
  const std::vector<double>& c = coefficients_[date];
  vectorised([&]<class Real>() {
    Real sum = 0;
    expand<Real>(packs, pack_size, [&](std::size_t k, const Real& term) {
      if (k < c.size()) sum = fma(c[k], term, sum);
    });
    sum.store(packs);
  });
}

double Regression::margin_step(std::size_t date) const {
  return typical_margin_[date] * std::sqrt(dates.spacing() / dates.maturity) + 1e-300;
}

double Regression::fitting_cost() const { return square(static_cast<double>(terms_.size())) / 100; }

// For each date: the count and Σ|margin|, then for each term its products with the gain and with the terms up
// to itself. Only the sign of the fit matters, so rows far from the last rule's boundary get less weight.
void Regression::add(const Observations& seen, std::vector<double>& sums) const {
  const std::size_t count = terms_.size();
  sums.resize(sums_per_date() * dates.count());
  double* out = &sums[sums_per_date() * seen.date];
  const double typical = typical_margin_[seen.date];
  constexpr std::size_t room = batch_paths + 2 * pack_size;
  thread_local std::vector<Pack> rows;
  rows.resize((features() + count + 2) * room / pack_size);
  const auto column = [first = rows.front().lanes.data()](std::size_t index) { return first + index * room; };

  vectorised([&]<class Real>() {
    // The weights' roots, the gains and the features of the relevant paths, side by side.
    std::size_t size = 0;
    for (std::size_t path = 0; path < batch_paths; path += pack_size) {
      const auto relevant = Real::load(&seen.relevant[path]) > 0.0;
      const Real margin = Real::load(&seen.margin[path]);
      const Real distance = margin * (typical > 0 ? 2 / typical : 0);
      out[1] += total(select(relevant, abs(margin), 0.0));
      for (std::size_t i = 0; i < features(); ++i)
        compress(Real::load(&seen.features[i * batch_paths + path]), relevant, column(count + 2 + i) + size);
      compress(Real::load(&seen.gain[path]), relevant, column(count) + size);
      size += compress(1.0 / sqrt(fma(distance, distance, 1.0)), relevant, column(count + 1) + size);
    }
    out[0] += static_cast<double>(size);
    for (std::size_t i = count; i < count + 2 + features(); ++i) Real(0).store(column(i) + size);

    for (std::size_t at = 0; at < size; at += pack_size) {
      const Real root = Real::load(column(count + 1) + at);
      (root * Real::load(column(count) + at)).store(column(count) + at);
      expand<Real>(column(count + 2) + at, room,
                   [&](std::size_t k, const Real& term) { (root * term).store(column(k) + at); });
    }
    // Several terms at once stay in the nearest cache while the others pass by.
    constexpr std::size_t together = 4;
    for (std::size_t first = 0; first < count; first += together) {
      for (std::size_t j = 0; j <= std::min(first + together, count); ++j) {
        std::array<Real, together> dots{0, 0, 0, 0};
        for (std::size_t at = 0; at < size; at += pack_size) {
          const Real other = Real::load(column(j == 0 ? count : j - 1) + at);
#pragma GCC unroll 4
          for (std::size_t k = 0; k < together; ++k)
            dots[k] = fma(Real::load(column(first + k) + at), other, dots[k]);
        }
#pragma GCC unroll 4
        for (std::size_t k = 0; k < together; ++k) {
          const std::size_t i = first + k;
          if (i < count && j <= i + 1) out[2 + i * (i + 3) / 2 + j] += total(dots[k]);
        }
      }
    }
  });
}

Regression Regression::refitted(std::span<const double> sums) const {
  Regression rule = *this;
  for (std::size_t date = 1; date < dates.count(); ++date) {
    const double* in = &sums[sums_per_date() * date];
    // A date that few paths reach gets only as many terms as they can carry.
    const auto size = static_cast<Eigen::Index>(std::min(static_cast<double>(terms_.size()), in[0] / 16));
    if (size == 0) continue;
    Eigen::MatrixXd gram = Eigen::MatrixXd::Zero(size, size);
    Eigen::VectorXd gains(size);
    for (Eigen::Index i = 0, next = 2; i < size; ++i) {
      gains(i) = in[next++];
      for (Eigen::Index j = 0; j <= i; ++j) gram(i, j) = in[next++];
    }
    const Eigen::VectorXd unit = (gram.diagonal().array() + 1e-300).rsqrt();
    gram = unit.asDiagonal() * gram * unit.asDiagonal();
    gram.diagonal().array() += 1e-12;  // features may be collinear
    const Eigen::VectorXd fit = -unit.cwiseProduct(gram.ldlt().solve(unit.cwiseProduct(gains)));
    rule.coefficients_[date].assign(fit.begin(), fit.end());
    const bool first_fit = coefficients_[date] == std::vector{-1.0};
    rule.typical_margin_[date] = first_fit ? std::sqrt(std::abs(fit.dot(gains)) / in[0]) : in[1] / in[0];
  }
  return rule;
}

}  // namespace telescope
