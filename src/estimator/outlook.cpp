#include "estimator/outlook.hpp"

#include <algorithm>
#include <cmath>

#include "estimator/rare_events.hpp"
#include "estimator/rates.hpp"
#include "estimator/trust.hpp"

namespace telescope {

Outlook::Outlook(const Goal& goal, const Evidence& evidence, std::size_t output, Estimate so_far)
    : goal_(&goal),
      evidence_(&evidence),
      output_(output),
      training_bias_(goal.model->training_error(output, so_far).bias),
      beta_(clamp_beta(fit_beta(evidence, output, evidence.ladder()).value)),
      likely_(decay(0)),
      cautious_(goal.is_frozen() ? decay(1) : likely_) {
  if (goal.is_multi_index()) frontier_.emplace(goal, evidence, output);
}

Outlook::Decay Outlook::decay(double errors_below_fit) const {
  const Slope fit = fit_alpha(*evidence_, output_, evidence_->ladder());
  const ModelTraits& traits = goal_->traits;
  double rate = std::min(fit.value, traits.weak_order.value_or(1)) - errors_below_fit * fit.error;
  if (std::isnan(rate)) {
    // Means too small to measure are within their root mean square, so they fall about as fast: α ≥ β/2.
    const Slope beta = fit_beta(*evidence_, output_, evidence_->ladder());
    rate = std::fmax(std::max(traits.usual_order, traits.weak_order.value_or(0) - 0.5),
                     beta.value / 2 - beta.error - 0.25);
  }
  const double alpha = clamp_alpha(rate, traits);
  return {alpha, top_correction_size(alpha)};
}

double Outlook::Decay::sum_after(int levels_past_top) const {
  return top_size * std::exp2(-alpha * levels_past_top) / (std::exp2(alpha) - 1);
}

const Moments& Outlook::correction(int level) const {
  return evidence_->fullest(Term::correction(level), output_).value;
}

// |E[P_top − P_(top−1)]|, as the largest that any of the last three corrections implies: one may vanish by a
// change of sign. Each counts as what the levels below it predict, moved into its own confidence interval.
// Raw means would add level after level wherever noise is as large as the bias.
double Outlook::top_correction_size(double alpha) const {
  const int top = evidence_->top();
  if (top == goal_->first) return unknown;
  const double ratio = std::exp2(-alpha);
  double size = std::abs(correction(goal_->first + 1).mean);
  double one_below = 0;
  double two_below = 0;
  for (int level = goal_->first + 2; level <= top; ++level) {
    two_below = one_below * ratio;
    one_below = size * ratio;
    const double seen = std::abs(correction(level).mean);
    const Term term = Term::correction(level);
    const double variance =
        std::max({correction(level).variance(), stand_in_variance(*evidence_, term, output_).value_or(0),
                  implied_variance(*evidence_, term, output_).value_or(0)});
    const double noise = 1.5 * std::sqrt(correction(level).dependence * variance /
                                         static_cast<double>(correction(level).count));
    size = std::clamp(std::max(one_below, two_below), seen - noise, seen + noise);
  }
  return std::max({size, one_below, two_below});
}

double Outlook::level_bias(int level) const {
  if (const auto stated = goal_->stated_bias(level, output_)) return *stated;
  if (frontier_) return frontier_->bias();
  const int top = evidence_->top();
  double measured = 0;
  for (int above = level + 1; above <= top; ++above) measured += correction(above).mean;
  return std::max(likely_.sum_after(level - top),
                  level < top ? std::abs(measured) + likely_.sum_after(0) : 0);
}

// The last two corrections together at two standard errors, going on at the slowest rate.
double Outlook::unmeasured_bias() const {
  const int top = evidence_->top();
  if (frontier_ || top == goal_->first || goal_->stated_bias(top, output_)) return 0;
  if (resolved(correction(top)) && top > goal_->first + 2 && trend() == Trend::decaying) return 0;
  double size = 0;
  for (int level = std::max(top - 1, goal_->first + 1); level <= top; ++level)
    size += std::abs(correction(level).mean) + 2 * correction(level).std_error();
  return Decay{slowest_rate, size}.sum_after(0);
}

double Outlook::planning_bias(int level) const {
  if (frontier_) return (frontier_->is_capped() ? 1 : goal_->safety) * frontier_->bias() + training_bias_;
  const bool can_be_lowered = level < goal_->last && !goal_->stated_bias(level, output_);
  return can_be_lowered ? goal_->safety * cautious_.sum_after(level - evidence_->top()) + training_bias_
                        : bias(level);
}

const std::vector<Term>& Outlook::terms_to_add() const {
  if (!terms_to_add_) terms_to_add_ = telescope::terms_to_add(*goal_, *evidence_, output_);
  return *terms_to_add_;
}

// Fine levels have few samples, so a level keeps the variance of the one below unless its own rule that out.
// Nor can its deviation fall by more than the correction's: samples that say so have missed a tail.
double Outlook::fine_variance(int level) const {
  if (fine_variances_.empty()) fine_variances_ = {evidence_->fine(goal_->first, output_).variance()};
  for (int above = goal_->first + static_cast<int>(fine_variances_.size()); above <= level; ++above) {
    double& variance = fine_variances_.emplace_back(double{fine_variances_.back()});
    const Moments& fine = evidence_->fine(above, output_);
    if (!std::isfinite(fine.kurtosis())) continue;
    const double step = std::sqrt(credible_variance(*evidence_, Term::correction(above), output_));
    const double least = std::max(std::sqrt(variance) - step, 0.0);
    const double slack = 1 + 2 * variance_error(fine);
    variance =
        std::max(std::clamp(variance, fine.variance() / slack, fine.variance() * slack), least * least);
  }
  return fine_variances_[std::max(level - goal_->first, 0)];
}

double Outlook::variance(Term term) const {
  if (const auto known = goal_->known_variance(term, output_)) return *known;
  const Moments& seen = evidence_->latest(term, output_).value;
  if (seen.count > 0) return seen.dependence * credible_variance(*evidence_, term, output_);
  const int top = evidence_->top();
  if (!term.coupled() || top == goal_->first) return fine_variance(term.level);
  return variance(Term::correction(top)) * std::exp2(-beta_ * (term.level - top));
}

double Outlook::planning_variance(Term term) const {
  if (const auto known = goal_->known_variance(term, output_)) return *known;
  const Moments& moments = evidence_->latest(term, output_).value;
  if (moments.count == 0 || shows_its_variance(*evidence_, term, output_)) {
    // A frozen plan gets no second chance, so its margin is at least four errors of the pilot's variance.
    const Moments& source =
        moments.count > 0 || term.coupled() ? moments : evidence_->fine(term.level, output_);
    const double doubt = goal_->is_sobol() ? std::sqrt(2.0 / (pack_size - 1)) : variance_error(source);
    return variance(term) *
           std::max(goal_->safety, goal_->is_frozen() && settled(source) ? 1 + 4 * doubt : 1);
  }
  if (stand_in_variance(*evidence_, term, output_)) return goal_->safety * variance(term);
  if (unseen_is_negligible(*goal_, *evidence_, term, output_)) return goal_->safety * variance(term);

  // A few rare values carry this variance, or none was seen yet. Sample on until that is no longer so, or
  // until the target would hold with ten times the standard error.
  double floor = 0;
  if (term.coupled()) {
    const bool on_base = term.coarse == goal_->first && !term.is_mixed();
    const Term below = on_base ? Term::alone(term.coarse) : term.on_level(term.coarse);
    floor = planning_variance(below) / 64;
  } else if (moments.m2 == 0) {
    floor = fine_variance(evidence_->top()) / 64;
  }
  return std::max(goal_->safety * 100 * moments.dependence * moments.variance(),
                  std::max(floor, variance(term)));
}

}  // namespace telescope
