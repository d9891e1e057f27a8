#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "estimator/evidence.hpp"
#include "estimator/goal.hpp"
#include "estimator/planner.hpp"
#include "telescope/report.hpp"

namespace telescope {

enum class Phase { tuning, pilot, adaptive, frozen };
inline std::vector<std::string> words_for(Phase /*any*/) { return {"tuning", "pilot", "adaptive", "frozen"}; }

/// Where the estimator stands. With the samples that it has asked for, this decides all that it does next.
struct Bookmark {
  Phase phase = Phase::tuning;
  Levels levels;
  double pilot_level_cost = 0;
  bool round_is_open = false;
  std::vector<int> chain{};  ///< the levels that were kept, once they are chosen
  std::shared_ptr<const Lesson> lesson{};
};

/// Asks the sampler for round after round until the command is done. Pure: the same tallies lead to the same
/// requests and the same report. Leaves the report's timing and provenance to the caller.
class Estimator {
 public:
  Estimator(const Goal& goal, Command command, Sampler& sampler);

  /// Takes up a run that had asked for `asked` and reported `earlier`, under a new goal if `retargeted`.
  void restore(const Bookmark& bookmark, std::vector<Request> asked, const Report& earlier, bool retargeted);

  Report finish();

  /// Both may be called from within the sampler, in mid-round.
  [[nodiscard]] const Bookmark& bookmark() const { return at_; }
  /// The result of the samples in hand.
  [[nodiscard]] Report so_far() const;

 private:
  using Count = std::function<std::uint64_t(Term)>;

  [[nodiscard]] bool pilot_fixes_levels() const;
  [[nodiscard]] bool needs_pilot() const;
  void check_budget() const;
  void start();
  void use_model(const Model& model);
  void apply_reduction();
  bool choose_chain(double job);
  void follow_chain();
  void resume_round();
  bool take(Purpose purpose, const Count& count);
  void close_round(Purpose purpose);
  bool settle(Purpose purpose);
  std::optional<Plan> pilot();
  void produce(const Plan& plan);
  void adapt();
  bool take_stage(const Plan& plan);
  [[nodiscard]] Report complete(Report report) const;

  Goal goal_;
  const Model& model_;
  Command command_;
  Sampler& sampler_;
  Evidence evidence_;
  double training_cost_ = 0, training_seconds_ = 0;
  std::vector<DroppedLevel> dropped_;
  Reduction reduction_;
  std::optional<TunedModel> tuned_;
  Bookmark at_;
  std::vector<Request> asked_before_;
  bool retargeted_ = false;
  Report earlier_;
  Plan expected_;
  std::vector<Stage> history_;
};

}  // namespace telescope
