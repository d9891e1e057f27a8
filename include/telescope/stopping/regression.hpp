#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "telescope/stopping/sweep.hpp"

namespace telescope {

/// A rule for any number of factors: stop where a polynomial in the features, fitted to what going on gains,
/// is below 0. The basis is products of Laguerre polynomials; each degree's contains those below it.
class Regression {
 public:
  static constexpr std::size_t most_features = 16, most_terms = 160;

  Regression() = default;
  /// Never stops early. A power of feature i counts as `orders[i]` towards a term's degree.
  Regression(Dates dates, Survey survey, std::vector<int> orders);

  [[nodiscard]] std::size_t features() const { return orders_.size(); }

  /// The same rule on other dates.
  [[nodiscard]] Regression on(Dates other) const;
  /// The same rule, to be fitted next with the terms up to this degree.
  [[nodiscard]] Regression with_degree(int degree) const;

  void add(const Observations& seen, std::vector<double>& sums) const;
  /// The rule that the sums of `add` show to be best against this one.
  [[nodiscard]] Regression refitted(std::span<const double> sums) const;
  /// Of `add` for one path and date, in steps.
  [[nodiscard]] double fitting_cost() const;

  template <class Problem, class Real>
  [[nodiscard]] Real margin(const Problem& problem, std::size_t date, double t,
                            const StateOf<Problem, Real>& x) const {
    const auto own = features_of(problem, t, x);
    alignas(64) std::array<double, most_features * pack_size> packs;  // NOLINT(*-member-init)
    for (std::size_t i = 0; i < features(); ++i) store_pack(own[i], &packs[i * pack_size]);
    evaluate(date, packs.data());
    return load_pack<Real>(packs.data());
  }
  /// About how much the margin changes in a step.
  [[nodiscard]] double margin_step(std::size_t date) const;

  static void fields(auto& self, const auto& visit) {
    visit(self.dates, self.survey_, self.orders_, self.terms_, self.coefficients_, self.typical_margin_);
  }

  Dates dates;

 private:
  /// An earlier term times one polynomial of one feature.
  struct Product {
    std::size_t parent = 0, feature = 0, power = 0;

    static void fields(auto& self, const auto& visit) { visit(self.parent, self.feature, self.power); }
  };

  /// Replaces the first of the features' packs by the margin.
  void evaluate(std::size_t date, double* packs) const;
  template <class Real>
  void expand(const double* features, std::size_t stride, const auto& use) const;
  [[nodiscard]] std::size_t sums_per_date() const { return terms_.size() * (terms_.size() + 3) / 2 + 2; }

  Survey survey_;
  std::vector<int> orders_;
  std::vector<Product> terms_{{}};
  std::vector<std::vector<double>> coefficients_;  // by date
  std::vector<double> typical_margin_;
};

}  // namespace telescope
