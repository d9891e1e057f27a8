// Locating a quantile of the loss, well enough that the run itself can do the rest to first order.
#pragma once

#include "nested/survey.hpp"

namespace telescope {

struct Quantile {
  double place = 0;
  double gain = 0;        ///< 1 over the loss's density there
  double miss = 0;        ///< the root-mean-square error of the place
  double gain_error = 0;  ///< relative
  double bracket = 0;     ///< if above 0, the measure is good to within this, and no density is used

  /// Of the measure, given how far the run has shown the value at risk to be from the place, at least.
  [[nodiscard]] double error(const Measure& measure, double moved = 0) const;

  static void fields(auto& self, const auto& visit) {
    visit(self.place, self.gain, self.miss, self.gain_error, self.bracket);
  }
};

Quantile locate_quantile(const Measure& measure, const LossSurvey& survey, bool is_regular,
                         Surveyor& surveyor);

}  // namespace telescope
