#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "telescope/stopping/course.hpp"

namespace telescope {

/// The value of following a frozen policy, as the output `price`, and what the best policy might add, as
/// `policy_gap`. That gap counts in the price's bias.
class PolicyModel : public Model {
 public:
  PolicyModel(ModelTraits traits, PolicyLoss loss) : traits_(std::move(traits)), loss_(loss) {}

  /// The bias falls by at most 2^order a level.
  static ModelTraits traits_for(int last_level, bool top_is_exact, double order = 2) {
    return {.outputs = {{"price"}, {"policy_gap"}},
            .pace = {2048, 2048, 1 << 22},
            .last_level = last_level,
            .top_is_exact = top_is_exact,
            .weak_order = order,
            .usual_order = std::max(order - 0.5, 0.5),
            .levels_converge = true,
            .any_pair = true,
            .fixed_draws = false};
  }

  [[nodiscard]] ModelTraits traits() const final { return traits_; }

  void sample(Block& block) const final {
    sample_price(block);
    std::ranges::fill(block.fine(gap_output), loss_.gap);
    std::ranges::fill(block.coarse(gap_output), loss_.gap);
  }

  [[nodiscard]] std::optional<double> known_variance(Term term, std::size_t output) const final {
    return output == gap_output || is_certain(term) ? std::optional(0.0) : std::nullopt;
  }
  [[nodiscard]] std::optional<double> bias_bound(int level, std::size_t output) const final {
    // Beside a loss that is unknown, the levels' bias is not worth finding.
    return output == gap_output || std::isinf(loss_.off_grid) ? std::optional(0.0) : price_bias(level);
  }
  [[nodiscard]] std::optional<double> rare_event_bound(std::size_t output, double chance) const final {
    return output == gap_output ? std::optional(0.0) : rare_price_bound(chance);
  }

  [[nodiscard]] TrainingError training_error(std::size_t output, Estimate /*so_far*/) const final {
    if (output == gap_output) return {0, loss_.gap_error};
    if (std::isinf(loss_.off_grid)) {
      return {loss_.off_grid, 0,
              "The drift outweighs the noise even on 1,024 dates, so what stopping between them is worth is "
              "unknown: give the problem fewer dates or a shorter maturity"};
    }
    return {
        loss_.bound() + loss_.off_grid, 0,
        "The exercise policy may lose that much (see policy_gap), and harder training did not close the gap: "
        "loosen the target"};
  }

 protected:
  virtual void sample_price(Block& block) const = 0;
  [[nodiscard]] virtual bool is_certain(Term /*term*/) const { return false; }
  [[nodiscard]] virtual std::optional<double> price_bias(int /*level*/) const { return std::nullopt; }
  [[nodiscard]] virtual std::optional<double> rare_price_bound(double /*chance*/) const {
    return std::nullopt;
  }

 private:
  static constexpr std::size_t gap_output = 1;

  ModelTraits traits_;
  PolicyLoss loss_;
};

}  // namespace telescope
