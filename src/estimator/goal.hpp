#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "estimator/levels.hpp"
#include "telescope/math.hpp"
#include "telescope/model.hpp"
#include "telescope/settings.hpp"

namespace telescope {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

/// An output that steers the run. An error that was not asked for is infinite.
struct Target {
  std::size_t output = 0;
  double eps = infinity, rel_eps = infinity;
};

/// The error that a target asks for, given the estimate so far.
double wanted_error(const Target& target, double estimate);

enum class Use { never, if_it_pays, always };

struct ReductionChoice {
  bool automatic = false;
  Use antithetic = Use::never, control = Use::never, importance = Use::never;
};

/// How much the estimator takes on trust.
struct Caution {
  double bias_share = 0.5;  ///< of ε², for an estimated bias while a finer level is allowed
  double tail_samples = 5;  ///< for each unit of kurtosis, before a variance is believed
  double slack = 1;         ///< a factor on the error below which a term need not show its own variance
};

/// Sobol points reach a target with so few samples that the fine levels hardly show the bias, and that the
/// plan alone would miss a tail. But counts that only double overshoot by half, which leaves some slack.
inline constexpr Caution sobol_caution{0.3, 20, 2};

/// The settings, checked against the model and with their defaults filled in.
struct Goal {
  /// Throws InputError.
  Goal(const Model& model, const Settings& settings, Command command, const std::string& name = "the model");

  /// From here on, only these levels exist.
  void keep_only(std::vector<int> levels);
  [[nodiscard]] Term actual(Term term) const { return on_chain(term, chain); }
  [[nodiscard]] int actual(int level) const { return actual(Term::alone(level)).level; }
  [[nodiscard]] double cost(Term term) const { return model->cost(actual(term)); }
  [[nodiscard]] std::optional<double> known_variance(Term term, std::size_t output) const;
  /// The target is the model's last level, and the way there is free.
  [[nodiscard]] bool may_drop_levels() const;

  /// Null for an output that does not steer the run.
  [[nodiscard]] const Target* target_of(std::size_t output) const;

  [[nodiscard]] bool is_slow() const { return traits.pace.leaf == 1; }
  /// A few milliseconds' worth of declared cost at the model's pace.
  [[nodiscard]] double quick_cost() const;
  /// The most samples that are quick to sum up, which no declared cost shows.
  [[nodiscard]] std::uint64_t quick_samples() const { return (1 << 15) / traits.outputs.size(); }
  /// Whether this is a slow model's correction, above another, on which the usual first samples cost too
  /// much.
  [[nodiscard]] bool is_dear(Term term) const;

  [[nodiscard]] bool is_sobol() const { return settings.sampler == Points::sobol; }
  [[nodiscard]] bool is_frozen() const { return settings.plan == PlanKind::frozen; }
  [[nodiscard]] Caution caution() const { return is_sobol() ? sobol_caution : Caution{}; }
  [[nodiscard]] bool is_multi_index() const { return settings.method == Method::mimc; }
  /// With Sobol points, the most samples up to `samples` that make a net in each replicate.
  [[nodiscard]] std::uint64_t whole(std::uint64_t samples) const;
  [[nodiscard]] Levels first_levels(Command command) const;

  /// Samples that a term starts with.
  [[nodiscard]] std::uint64_t first_samples(Term term) const;
  /// Samples past which a term is not doubled to learn its variance.
  [[nodiscard]] std::uint64_t most_pilot_samples(Term term) const;
  [[nodiscard]] bool variance_is_known(Term term) const;
  /// The bias where the model states it: by a bound, or by calling its last level exact.
  [[nodiscard]] std::optional<double> stated_bias(int level, std::size_t output) const;
  /// Corrections that must lie above the base, for the bias to be judged from them.
  [[nodiscard]] int corrections_needed() const;

  const Model* model;
  ModelTraits traits;
  Settings settings;
  std::vector<Target> targets;
  ReductionChoice reduction;
  std::vector<int> chain;
  int first = 0;  ///< the lowest level that is sampled at all
  int last = 0;   ///< the highest level allowed
  bool finest_is_fixed = false;
  bool has_error_target = false;
  double budget = infinity;
  double safety = 1;
  double pilot_cost = 0, pilot_cost_limit = 0;  ///< for each level
};

}  // namespace telescope
