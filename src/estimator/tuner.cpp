#include "estimator/tuner.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "estimator/controls.hpp"
#include "estimator/evidence.hpp"
#include "estimator/planner.hpp"

namespace telescope {
namespace {

// Work is Σ √(V·C), so its square is a cost. Each method also takes time that no declared cost shows.
constexpr double overhead = 1.15;
// A likelihood ratio also thickens the tails, so a drift must halve the cost.
constexpr double drift_overhead = 1.4;
// Where a drift cuts the work by this much, samples without it have not seen what matters.
constexpr double rare_event_gain = 4;

class Tuner {
 public:
  Tuner(const Goal& goal, Sampler& sampler, std::shared_ptr<const Lesson> lesson)
      : goal_(goal), sampler_(sampler), lesson_(std::move(lesson)), layout_(goal.traits) {
    // The first three levels that vary; the last of them stands for all that will follow it.
    const int base = goal.settings.coarsest.value_or(goal.first);
    const Levels levels{base,
                        std::min(base + (goal.variance_is_known(Term::alone(base)) ? 3 : 2), goal.last)};
    terms_ = goal.settings.method == Method::mc ? std::vector{Term::alone(levels.finest)} : levels.terms();
    for (const Term term : terms_) {
      weights_.push_back(std::sqrt(goal.model->cost(term)) *
                         (term.coupled() && term.level == levels.finest && term.level < goal.last ? 3 : 1));
    }
    for (const Target& target : goal.targets) {
      if (goal.model->known_variance(Term::alone(levels.finest), target.output) != 0.0)
        targets_.push_back(target);
    }
  }

  Reduction choose() {
    Reduction best;
    if (!targets_.empty() && size_pilot()) {
      const Scan scan =
          goal_.reduction.importance != Use::never && goal_.traits.driven ? scan_drifts() : Scan{};
      best = compare(scan);
    }
    std::vector<std::string> methods;
    if (best.antithetic) methods.emplace_back("antithetic");
    if (std::ranges::count(best.coefficients, 0.0) == std::ssize(best.coefficients))
      best.coefficients.clear();
    if (!best.coefficients.empty()) methods.emplace_back("control");
    if (best.drift != 0) methods.emplace_back("importance");
    if (!methods.empty()) best.methods = fmt::format("{}", fmt::join(methods, ","));
    best.single_level_variance = single_level_variance();
    best.cost = cost_;
    return best;
  }

 private:
  struct Scan {
    double drift = 0, gain = 1;
  };

  /// One round: for each tuning, a probe of each term.
  std::vector<std::vector<Probe>> probe(const std::vector<Tuning>& tunings, const std::vector<Term>& terms,
                                        std::uint64_t samples) {
    std::vector<Request> requests;
    for (Tuning tuning : tunings) {
      tuning.lesson = lesson_;
      ++variant_;
      for (const Term term : terms)
        requests.push_back({{Purpose::training, term, variant_}, samples, 0, tuning});
    }
    std::vector<Tally> tallies = sampler_.sample(requests);
    std::vector<std::vector<Probe>> probes(tunings.size());
    for (std::size_t i = 0; i < tallies.size(); ++i) {
      cost_ += tallies[i].statistics.cost;
      probes[i / terms.size()].push_back({std::move(tallies[i].statistics), weights_[i % terms.size()]});
    }
    return probes;
  }

  [[nodiscard]] std::uint64_t least_samples() const {
    return std::max<std::uint64_t>(*goal_.settings.pilot / 4, 32);
  }

  /// Fits the pilot to a rough size of the job. False where `auto` could not win back its cost.
  bool size_pilot() {
    const auto least = static_cast<double>(least_samples());
    double cost_each = 0;  // of a sample of each term under each tuning
    for (const Term term : terms_) cost_each += 7 * goal_.model->cost(term);
    const double affordable = goal_.budget / 8 / cost_each;
    if (affordable < least) {
      samples_ = static_cast<std::uint64_t>(std::max(affordable, 32.0));
      return samples_ >= 128 || !goal_.reduction.automatic;
    }

    const Term scout = Term::alone(terms_.back().level);
    const Statistics seen =
        probe({Tuning{}}, {scout}, static_cast<std::uint64_t>(least)).front().front().statistics;
    double job = goal_.has_error_target ? 0 : infinity;
    for (const Target& target : targets_) {
      const Moments& moments = seen.outputs[target.output].value;
      // A heavy tail can pass for settled in so few samples, and hide a job of any size.
      const bool tame = least >= 50 * moments.kurtosis();
      const double samples =
          tame ? moments.variance() / square(wanted_error(target, moments.mean)) : infinity;
      job = std::max(job, samples * goal_.model->cost(terms_.front()));
    }
    // Sobol points need only a drift, and that only for a rare event.
    if (goal_.is_sobol() && goal_.reduction.automatic && std::isfinite(job)) return false;
    job = std::min(job, goal_.budget);
    samples_ = static_cast<std::uint64_t>(std::clamp(job / (100 * cost_each), least, 8 * least));
    return job > 4 * least * cost_each || !goal_.reduction.automatic;
  }

  /// `--method mc` tunes for one level alone, and often gains more. The reported saving must allow for that.
  double single_level_variance() {
    if (targets_.empty() || !goal_.reduction.automatic || goal_.is_sobol() ||
        goal_.settings.method == Method::mc)
      return unknown;
    const Term alone = Term::alone(terms_.back().level);
    const std::uint64_t samples =
        std::max(least_samples() / goal_.traits.outputs.size(), least_samples() / 16);
    if (3 * static_cast<double>(samples) * goal_.model->cost(alone) > goal_.budget / 64) return unknown;
    auto probes = probe({{Tuning::Use::regress, false}, {Tuning::Use::regress, true}}, {alone}, samples);
    const std::size_t k = targets_.front().output;
    if (!settled(probes[0].front().statistics.outputs[layout_.value(layout_.features + k)].value))
      return unknown;
    const auto variance = [&](const std::vector<Probe>& one) {
      return square(fit_controls(layout_, one, probes[0].front(), k).work / one.front().weight);
    };
    return cancels(probes[0].front(), probes[1].front())
               ? variance(probes[0])
               : std::min(variance(probes[0]), 2 * variance(probes[1]));
  }

  [[nodiscard]] double in_errors(const Target& target, double work, double mean) const {
    const double eps = goal_.has_error_target ? wanted_error(target, mean) : 1;
    return eps > 0 ? work / eps : 0;
  }

  Scan scan_drifts() {
    // A long list of targets is judged by its ends and two between.
    std::vector<Target> judged;
    Tuning tuning{.use = Tuning::Use::scan};
    const std::size_t count = std::min<std::size_t>(targets_.size(), 4);
    for (std::size_t n = 0; n < count; ++n) {
      judged.push_back(targets_[n * (targets_.size() - 1) / std::max<std::size_t>(count - 1, 1)]);
      tuning.scanned.push_back(judged.back().output);
    }
    const std::vector<Probe> probes = probe({tuning}, terms_, samples_).front();

    std::vector<double> worst(scan_points);
    for (std::size_t point = 0; point < scan_points; ++point) {
      for (std::size_t n = 0; n < count; ++n) {
        double work = 0;
        double sum = 0;
        for (const auto& [statistics, weight] : probes) {
          const double mean = statistics.outputs[ProbeLayout::scan_mean(n)].value.mean;
          const double second = statistics.outputs[ProbeLayout::scan_square(n, point)].value.mean;
          work += weight * std::sqrt(std::max(second - mean * mean, second / 20));  // the difference is noisy
          sum += mean;
        }
        worst[point] = std::max(worst[point], in_errors(judged[n], work, sum));
      }
    }
    const auto best = std::ranges::min_element(worst);
    const double undrifted = worst[scan_points / 2];
    if (!(*best > 0 && undrifted > *best)) return {};
    return {scan_drift(best - worst.begin()), undrifted / *best};
  }

  static std::vector<bool> options(Use use) {
    return use == Use::if_it_pays ? std::vector{false, true} : std::vector{use == Use::always};
  }

  struct Trial {
    double plain_work = 0, controlled_work = 0;  // of the target that is hardest to meet
    std::vector<double> coefficients;
  };

  [[nodiscard]] Trial judge(const Tuning& tuning, const std::vector<Probe>& probes,
                            const Probe& unpaired) const {
    Trial trial;
    const double pair_cost = tuning.antithetic ? std::sqrt(2.0) : 1;
    for (std::size_t k = 0; k < goal_.traits.outputs.size(); ++k) {
      const ControlFit fit = fit_controls(layout_, probes, unpaired, k);
      trial.coefficients.insert(trial.coefficients.end(), fit.coefficients.begin(), fit.coefficients.end());
      const auto target = std::ranges::find(targets_, k, &Target::output);
      if (target == targets_.end()) continue;
      double mean = 0;
      for (const Probe& probe : probes)
        mean += probe.statistics.outputs[layout_.value(layout_.features + k)].value.mean;
      trial.plain_work = std::max(trial.plain_work, in_errors(*target, pair_cost * fit.plain_work, mean));
      trial.controlled_work = std::max(trial.controlled_work, in_errors(*target, pair_cost * fit.work, mean));
    }
    return trial;
  }

  /// Whether pairing leaves some target next to no variance on the base.
  [[nodiscard]] bool cancels(const Probe& single, const Probe& paired) const {
    return std::ranges::any_of(targets_, [&](const Target& target) {
      const std::size_t at = layout_.value(layout_.features + target.output);
      return paired.statistics.outputs[at].value.variance() <
             square(least_residual) * single.statistics.outputs[at].value.variance();
    });
  }

  Reduction compare(const Scan& scan) {
    const bool rare = scan.gain > rare_event_gain;
    if (goal_.is_sobol() && goal_.reduction.automatic && !rare) return {};
    std::vector<Tuning> tunings;
    for (const double drift : {0.0, scan.drift}) {
      for (const bool antithetic : {false, true})
        tunings.push_back({Tuning::Use::regress, antithetic, drift});
      if (scan.drift == 0) break;
    }
    // Each output has products of its own, which no declared cost shows.
    const auto shared = std::max<std::uint64_t>(8 * samples_ / goal_.traits.outputs.size(), least_samples());
    const auto probes = probe(tunings, terms_, std::min(samples_, shared));
    std::vector<Trial> trials;
    for (std::size_t i = 0; i < tunings.size(); ++i)
      trials.push_back(judge(tunings[i], probes[i], probes[i / 2 * 2].front()));
    const double plain_work = rare ? scan.gain * trials[2].plain_work : trials[0].plain_work;

    Reduction best;
    double best_score = infinity;
    const bool must_drift = scan.drift != 0 && (rare || goal_.reduction.importance == Use::always);
    for (const bool drifts : options(must_drift        ? Use::always
                                     : scan.drift != 0 ? Use::if_it_pays
                                                       : Use::never)) {
      const std::size_t single = drifts ? 2 : 0;
      for (const bool pairs : options(goal_.reduction.antithetic)) {
        if (pairs && goal_.reduction.automatic && cancels(probes[single].front(), probes[single + 1].front()))
          continue;
        const Trial& trial = trials[single + (pairs ? 1 : 0)];
        for (const bool controls : options(goal_.reduction.control)) {
          const double work = controls ? trial.controlled_work : trial.plain_work;
          const double score =
              work * (drifts ? drift_overhead : 1) * (pairs ? overhead : 1) * (controls ? overhead : 1);
          if (score >= best_score) continue;
          best_score = score;
          best = {.gain = work > 0 ? square(plain_work / work) : unknown,
                  .antithetic = pairs,
                  .drift = tunings[single].drift,
                  .coefficients = controls ? trial.coefficients : std::vector<double>{}};
        }
      }
    }
    return best;
  }

  const Goal& goal_;
  Sampler& sampler_;
  std::shared_ptr<const Lesson> lesson_;
  ProbeLayout layout_;
  std::vector<Term> terms_;
  std::vector<double> weights_;
  std::vector<Target> targets_;
  std::uint64_t samples_ = 0;
  int variant_ = 0;
  double cost_ = 0;
};

}  // namespace

Reduction choose_reduction(const Goal& goal, Sampler& sampler, const std::shared_ptr<const Lesson>& lesson) {
  const auto [automatic, antithetic, control, importance] = goal.reduction;
  if (antithetic == Use::never && control == Use::never && importance == Use::never) return {};
  return Tuner(goal, sampler, lesson).choose();
}

}  // namespace telescope
