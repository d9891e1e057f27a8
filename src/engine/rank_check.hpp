#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "estimator/goal.hpp"
#include "runtime/clock.hpp"
#include "schedule/scheduler.hpp"

namespace telescope {

/// The samples of the ranks cannot be added up, so those taken so far are worthless.
class RanksDiffer : public InputError {
 public:
  using InputError::InputError;
};

/// A link that has every rank compute a few of the same samples, and compares them. That finds models which
/// declare the same and differ in a captured value, and solvers that wait for other ranks. The first
/// comparisons come before the run's own samples. Later ones take a hundredth of its time, and hold nobody
/// up. Where the values rarely vary, the other ranks also repeat units of the run in which they did.
class RankCheck : public Link {
 public:
  RankCheck(Link& link, int ranks, int workers, const Goal& goal)
      : link_(link), ranks_(ranks), workers_(workers), goal_(goal) {}

  /// Before a round. `tick` is called while it waits, and may throw. Throws RanksDiffer, as `receive` does.
  void expect(const std::vector<Request>& requests, const std::function<void()>& tick);

  /// After the last round: waits for the repeated units. False where a stalled rank leaves them all open.
  bool finish(const std::function<void()>& tick);

  /// A rank did not repeat its own samples, so there was nothing to compare.
  [[nodiscard]] bool gave_up() const { return gave_up_; }

  void send(int rank, const std::vector<Unit>& units) override;
  std::vector<Delivery> receive() override;
  [[nodiscard]] double now() const override { return link_.now(); }
  [[nodiscard]] double seconds_idle() const override { return link_.seconds_idle(); }

 private:
  /// A term that the run uses.
  struct Subject {
    Request request;
    std::uint64_t compared = 0;  ///< samples so far
    Moments seen{};              ///< their values, and those of the repeated units
    int repeats = 0;
  };

  struct Answer {
    int rank = 0;
    Statistics statistics;  ///< empty where the model failed, which is for the run itself to report
    bool is_training = false;
  };

  /// The same samples, for several ranks.
  struct Trial {
    Unit unit;
    std::vector<bool> answered;  ///< by rank
    std::optional<Answer> first{}, differing{};
    Answer of_lone_rank{};
    double seconds = 0;  ///< of the slowest answer
    bool is_repeat = false;
  };

  /// The next comparison takes the samples from `next_first` up to `next_count`.
  [[nodiscard]] std::uint64_t next_first(const Subject& subject) const;
  [[nodiscard]] std::uint64_t next_count(const Subject& subject) const;
  [[nodiscard]] double next_cost(const Subject& subject) const;
  Subject* subject_of(const Unit& unit);
  [[nodiscard]] Moments values_of(const Statistics& statistics) const;
  [[nodiscard]] bool has_time_for(double seconds) const;
  void compare_training(const Request& request, const std::function<void()>& tick);
  void repeat_if_telling(int rank, const Reply& reply);
  /// The cheapest comparison that is left, if the time allows it.
  Subject* affordable();
  /// Returns the trial's index.
  std::size_t open(Unit unit);
  std::size_t open_everywhere(Subject& subject);
  void listen();
  void record(int rank, const Reply& reply);
  bool wait_for_all(std::size_t trial, const std::function<void()>& tick);
  void require_independence(std::size_t together, const std::function<void()>& tick);
  [[nodiscard]] std::string difference(const Answer& a, const Answer& b) const;
  void require_same_answers() const;

  Link& link_;
  int ranks_, workers_;
  const Goal& goal_;
  std::vector<Subject> subjects_;
  std::deque<Trial> trials_;
  std::map<std::uint64_t, Unit> watched_;  // the run's own units that may be worth repeating
  std::optional<Term> first_term_;         // that was compared
  std::vector<Delivery> held_;             // the run's own replies
  double seconds_spent_ = 0, seconds_a_cost_ = 0, free_cost_ = 0;
  bool gave_up_ = false;
};

/// Shows each round to the check before it is sampled.
class CheckedSampler : public Sampler {
 public:
  CheckedSampler(Sampler& sampler, RankCheck& check, std::function<void()> tick)
      : sampler_(sampler), check_(check), tick_(std::move(tick)) {}

  std::vector<Tally> sample(const std::vector<Request>& requests) override {
    check_.expect(requests, tick_);
    return sampler_.sample(requests);
  }
  [[nodiscard]] Tally in_hand(const Series& series) const override { return sampler_.in_hand(series); }

 private:
  Sampler& sampler_;
  RankCheck& check_;
  std::function<void()> tick_;
};

}  // namespace telescope
