// Finding how many inner samples a scenario needs before they show their own variance.
#pragma once

#include <cstdint>

#include "nested/census.hpp"

namespace telescope {

/// The scenarios that are searched for a rare one, and whose inner samples are searched for a rare value.
inline constexpr std::uint64_t searched_scenarios = 1 << 17;

struct LossSurvey {
  double mean = 0, deviation = 0;
  InnerLaw law;
  bool is_capped = false;  ///< the inner count could not be raised any further

  /// The censuses so far show that the inner count is far too low.
  [[nodiscard]] bool falls_short(const Surveyor& surveyor) const;
  /// An inner sample this far from its mean refutes the survey.
  [[nodiscard]] double wild_value(const Surveyor& surveyor) const;
};

/// Raises the inner count to the inner samples' kurtosis. It is 1 if they draw no random numbers.
LossSurvey survey_losses(const Nest& nest, const Measure& measure, Surveyor& surveyor);

/// Goes on from a survey that has fallen short.
LossSurvey survey_again(const LossSurvey& earlier, Surveyor& surveyor);

}  // namespace telescope
