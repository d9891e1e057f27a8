#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "telescope/block.hpp"

namespace telescope {

/// Sample counts that suit a model's speed, as on its coarsest level. They are declared, not timed, so that
/// the same seed gives the same result on any machine.
struct Pace {
  std::uint64_t leaf;         ///< samples computed and summed as one block; a power of two
  std::uint64_t pilot;        ///< samples that a level starts with
  std::uint64_t pilot_limit;  ///< most samples spent on learning a level's variance
  std::uint64_t batch = 1;    ///< with a leaf of 1 and no counted cost: most samples in one block
  std::uint64_t search = 0;   ///< fewest samples of the coarsest level, where a leaf would miss what matters
};
inline constexpr Pace slow_samples{1, 32, 1 << 12};         ///< a millisecond or more each
inline constexpr Pace quick_samples{256, 256, 1 << 20};     ///< about a microsecond each
inline constexpr Pace vector_samples{2048, 4096, 1 << 26};  ///< about a nanosecond each

struct Output {
  std::string name;
  bool main = false;  ///< a plain `--eps` applies to the main outputs; to the first, if none is marked
};

struct ModelTraits {
  std::vector<Output> outputs{{"value"}};
  Pace pace = slow_samples;
  int first_level = 0;
  int last_level = 20;
  bool top_is_exact = false;  ///< the last level is the target itself, so it has no bias
  /// The bias falls as 2^(−weak_order·level). It is never assumed to fall faster (than order 1, without
  /// this). A declared order also stands in where the corrections are too rare or too small to show their
  /// decay.
  std::optional<double> weak_order{};
  double usual_order = 0.5;      ///< the bias's assumed order until one is measured; then at most 0.5 less
  bool levels_converge = false;  ///< by construction, so levels that never differ are exact and not stuck
  bool driven = false;           ///< samples use `walk` or `driver`, which the engine may shift and control
  std::size_t controls = 0;      ///< values of mean zero that each sample gives to `set_control`
  bool thread_safe = true;       ///< false keeps each rank to one sampling thread
  /// It couples a level to any coarser one itself. Otherwise such a pair is two levels alone on one stream.
  bool any_pair = false;
  bool fixed_draws = true;     ///< every sample of a term draws as many variates, as Sobol points need
  std::size_t directions = 1;  ///< more for a MultiIndexModel
};

struct Estimate {
  double value = 0, std_error = std::numeric_limits<double>::infinity();
};

/// What imperfect training adds to an output's error. No finer level removes it.
struct TrainingError {
  double bias = 0, std_error = 0;
  std::string cause{};  ///< for the message where it puts the target out of reach
};

/// At this time the holder stops where the variable lies between the two edges. An absent edge is NaN.
struct BoundaryPoint {
  double time = 0, low = 0, high = 0;
};

class Learner;

/// A ladder of approximations P_0, P_1, … of a random quantity. The one rule: the coarse value on level l has
/// exactly the law, or at least the mean, of the fine value on level l − 1.
class Model {
 public:
  virtual ~Model() = default;

  [[nodiscard]] virtual ModelTraits traits() const { return {}; }

  /// Sets the block's values from its streams alone. Several threads call this at once.
  virtual void sample(Block& block) const = 0;

  /// Called from another thread when the run ends, for a model that can abandon a long sample by throwing.
  virtual void interrupt() const {}

  /// The cost of one sample, in any unit.
  [[nodiscard]] virtual double cost(Term term) const { return std::ldexp(1.0, term.level); }

  /// The term's variance, where it is known exactly. This is the only way to declare a term constant.
  [[nodiscard]] virtual std::optional<double> known_variance(Term /*term*/, std::size_t /*output*/) const {
    return std::nullopt;
  }

  /// A proven bound on |E[P_level] − E[P]|.
  [[nodiscard]] virtual std::optional<double> bias_bound(int /*level*/, std::size_t /*output*/) const {
    return std::nullopt;
  }

  /// The most that an event of this chance can move the output's mean: for a payoff between 0 and K, K times
  /// the chance. With it, an output that never varied, or hardly ever, still gets an error bar.
  [[nodiscard]] virtual std::optional<double> rare_event_bound(std::size_t /*output*/,
                                                               double /*chance*/) const {
    return std::nullopt;
  }

  // The rest is for models that train first: see training.hpp.

  [[nodiscard]] virtual const Learner* learner() const { return nullptr; }
  /// The output's estimate so far may show that training was worse than it seemed.
  [[nodiscard]] virtual TrainingError training_error(std::size_t /*output*/, Estimate /*so_far*/) const {
    return {};
  }
  [[nodiscard]] virtual std::vector<BoundaryPoint> boundary() const { return {}; }
};

}  // namespace telescope
