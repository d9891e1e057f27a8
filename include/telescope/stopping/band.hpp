#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "telescope/stopping/sweep.hpp"

namespace telescope {

/// A rule for one factor whose stopping region is an interval. Each edge is the root of a local least-squares
/// fit to what going on gains, so it is sharper than one polynomial's; and a decision is two comparisons.
class Band {
 public:
  /// The state's volatility and the payoff, at a time and a place.
  struct Terrain {
    std::function<double(double t, double x)> volatility, payoff;
  };

  /// An edge that no state reaches.
  static constexpr double far = 1e300;

  static constexpr double continuity_shift = 0.5826;  ///< −ζ(½)/√(2π)

  Band() = default;
  /// With known edges, by date from 0, for a state of constant volatility.
  Band(Dates dates, std::span<const double> low, std::span<const double> high, double volatility);
  /// Never stops early.
  Band(Dates dates, const Survey& survey);

  [[nodiscard]] static std::size_t features() { return 1; }

  /// The same rule on other dates. The more often a holder may stop, the further in lies the best edge: by
  /// 0.5826 σ√h (Broadie, Glasserman and Kou, 1997), or as far as a peak or a cap in the payoff.
  [[nodiscard]] Band on(Dates other) const { return on(other, other.spacing()); }
  /// The edges on those dates, for a holder whose step is h.
  [[nodiscard]] Band on(Dates other, double h) const;

  void add(const Observations& seen, std::vector<double>& sums) const;
  /// The rule that the sums of `add` show to be best against this one.
  [[nodiscard]] Band refitted(std::span<const double> sums, const Terrain& terrain) const;
  [[nodiscard]] static double fitting_cost() { return 3; }

  template <class Problem, class Real>
  [[nodiscard]] Real margin(const Problem& /*problem*/, std::size_t date, double /*t*/,
                            const StateOf<Problem, Real>& x) const {
    const Real above = x[0] - edges_[date].low, below = edges_[date].high - x[0];
    return select(above < below, above, below);
  }
  [[nodiscard]] double margin_step(std::size_t date) const;

  static void fields(auto& self, const auto& visit) {
    visit(self.dates, self.from_, self.width_, self.edges_);
  }

  Dates dates;

 private:
  struct Edges {
    double low = far, high = -far;
    double low_shift = 0, high_shift = 0;  // inwards for stopping at any time, over √h
    double volatility = 0;

    static void fields(auto& self, const auto& visit) {
      visit(self.low, self.high, self.low_shift, self.high_shift, self.volatility);
    }
  };

  double from_ = 0, width_ = 1;  // of the bins that the gains are summed in
  std::vector<Edges> edges_;     // by date
};

}  // namespace telescope
