// What the option models share: the terms of the contract, and the outputs that need no simulation.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "telescope/math.hpp"
#include "telescope/options.hpp"

namespace telescope {

struct Contract {
  explicit Contract(const Parameters& parameters);
  static std::vector<Option> options(const std::vector<std::string>& payoffs);

  /// The discounted (w(x − K))⁺.
  [[nodiscard]] auto vanilla(const auto& x, double strike) const {
    return max(fma(x, sign * discount, -sign * discount * strike), 0.0);
  }
  /// E S_T, and the mean of E S_t over [0, T].
  [[nodiscard]] double forward() const;
  [[nodiscard]] double mean_forward() const;

  /// A European, Asian or digital price where the asset is sure to follow its forward, or where a strike of 0
  /// leaves the payoff certain.
  [[nodiscard]] std::optional<double> certain_price(double strike, bool no_noise) const;

  std::string payoff;
  std::vector<double> strikes;
  double sign, cash, s0, maturity, carry, discount;
};

/// Refuses a rate that would grow money more than e^20 times by maturity.
void require_plausible_rate(const Parameters& parameters, const std::string& name);

/// Refuses an option that was changed from its default where it can have no effect.
void require_default(const Parameters& parameters, const std::vector<Option>& options,
                     const std::string& name, const std::string& reason);

/// The lowest level whose step h has rate·h ≤ 1. Throws InputError, naming `options`, where that is too fine.
int first_level_for(double rate_times_maturity, const std::string& options);

/// Prices for each strike, then with Greeks the deltas, then the vegas.
class OptionModel : public Model {
 public:
  /// `certain` holds for each strike the price, where it needs no simulation. Its Greeks are then 0.
  OptionModel(Contract contract, bool greeks, std::vector<std::optional<double>> certain, int first_level);

  [[nodiscard]] ModelTraits traits() const override;
  void sample(Block& block) const final;
  [[nodiscard]] std::optional<double> known_variance(Term term, std::size_t output) const override;
  [[nodiscard]] std::optional<double> bias_bound(int level, std::size_t output) const final;

 protected:
  virtual void simulate(Block& block) const = 0;
  [[nodiscard]] const Contract& contract() const { return contract_; }
  [[nodiscard]] bool is_certain(std::size_t output) const {
    return certain_[output % certain_.size()].has_value();
  }

 private:
  Contract contract_;
  bool greeks_;
  std::vector<std::optional<double>> certain_;
  int first_level_;
};

}  // namespace telescope
