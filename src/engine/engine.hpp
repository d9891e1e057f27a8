#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "engine/rank_check.hpp"
#include "engine/witness.hpp"
#include "estimator/estimator.hpp"
#include "runtime/crew.hpp"
#include "runtime/rank_link.hpp"
#include "runtime/transport.hpp"
#include "store/checkpoint.hpp"

namespace telescope {

struct Progress {
  double seconds = 0;       ///< since the start
  double seconds_left = 0;  ///< by the plan as it stands
  bool planned = false;     ///< false until there is a plan, when only the round in hand is known
  bool asked_to_stop = false;
};

/// One command on one rank. Rank 0 calls `lead` and then `dismiss`; the others call `serve`.
class Engine {
 public:
  /// Collective. Throws InputError on every rank.
  Engine(const Model& model, const std::string& name, const Settings& settings, Command command,
         Transport& transport);

  /// Rank 0: goes on from a stored run. Throws InputError where the model is no longer the one that made it.
  /// Returns the levels that were too dear to check.
  std::vector<int> restore(const Record& record, bool retargeted, const Scrutiny& scrutiny,
                           const std::function<void(const Progress&)>& observe);

  /// `observe` is called many times a second, and may throw to end the run.
  Record lead(const std::function<void(const Progress&)>& observe);
  /// The run as it stands, from within `observe` or after `lead` has thrown.
  [[nodiscard]] Record snapshot(const std::string& status) const;
  /// False where a rank has not answered after `patience`.
  bool dismiss(Seconds patience);

  void serve(const std::function<bool()>& wants_stop);

  /// False where a thread is still in a long sample after `patience`.
  bool stop_sampling(Seconds patience) { return crew_->stop(patience); }

 private:
  void connect();
  std::vector<int> check_model(const Record& record, const Scrutiny& scrutiny,
                               const std::function<void(const Progress&)>& observe);
  [[nodiscard]] Record describe(Report report) const;

  Command command_;
  Transport& transport_;
  std::optional<Goal> goal_;
  std::optional<Crew> crew_;
  std::vector<Member> members_;
  int workers_ = 0;
  std::optional<Record> restored_;
  bool retargeted_ = false;
  std::optional<RankLink> link_;
  std::optional<RankCheck> check_;
  std::optional<TrainingWatch> watch_;
  std::optional<Pool> pool_;
  std::optional<Scheduler> scheduler_;
  std::optional<CheckedSampler> sampler_;
  std::optional<Estimator> estimator_;
};

}  // namespace telescope
