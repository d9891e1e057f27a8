#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <vector>

#include "schedule/merge_tree.hpp"
#include "schedule/unit.hpp"

namespace telescope {

/// What a checkpoint keeps of one series.
struct SavedSeries {
  Series series;
  std::uint64_t leaf = 1, wanted = 0;
  double cost = 0, seconds = 0, timed_samples = 0;
  std::vector<MergeTree::Node> nodes{};
  Statistics remainder{};
  Statistics witness{};  ///< of its first few samples, to tell whether the model has changed

  /// Wants no more than the samples up to the first one that is missing.
  void drop_unfinished();
};

/// The pool's books for one series: which leaves are summed, which are out, and which were run ahead.
class Track {
 public:
  explicit Track(SavedSeries saved);
  [[nodiscard]] SavedSeries save() const;
  /// False for the pilots of the variance reduction, and for training that is too large or quick to keep.
  [[nodiscard]] bool is_worth_saving() const;

  /// Asks for the first `request.samples`, and takes in what was run ahead of them.
  void want(const Request& request);
  void close_round();

  /// Wanted samples that no unit covers yet.
  [[nodiscard]] std::uint64_t unclaimed() const;
  [[nodiscard]] double share_unclaimed() const {
    return static_cast<double>(unclaimed()) / static_cast<double>(books_.wanted);
  }
  /// The next of those: up to `leaves` whole leaves, or else the partly filled last one.
  Unit claim(std::uint64_t leaves);

  /// Samples that no unit covers and that the plan will probably ask for; or, if `hopeful`, just might.
  [[nodiscard]] std::uint64_t room_ahead(bool hopeful) const;
  [[nodiscard]] std::uint64_t claimed() const { return unclaimed_.begin()->first * books_.leaf; }
  [[nodiscard]] std::size_t leaves_ahead() const { return ahead_.size(); }
  Unit claim_ahead(std::uint64_t leaves);

  /// Throws ModelError where a wanted sample failed.
  void settle(const Unit& unit, const Reply& reply);

  [[nodiscard]] bool complete() const { return received_ == books_.wanted || abandoned_; }
  /// Of the samples up to the first that is not finished. The quickest of the later ones are no fair sample.
  [[nodiscard]] Tally tally() const;
  [[nodiscard]] std::uint64_t still_expected() const {
    return expected_ > received_ ? expected_ - received_ : 0;
  }

  [[nodiscard]] std::uint64_t leaf() const { return books_.leaf; }
  /// Declared, for one sample.
  [[nodiscard]] double cost() const { return books_.cost; }
  /// Of the samples that were asked for.
  [[nodiscard]] double seconds() const { return books_.seconds; }
  /// Of all that were run, for the rate.
  [[nodiscard]] double timed_seconds() const { return timed_seconds_; }
  [[nodiscard]] double timed_samples() const { return timed_samples_; }

 private:
  struct Early {
    MergeTree::Node node;
    double seconds = 0;
  };

  [[nodiscard]] std::uint64_t wanted_leaves() const { return books_.wanted / books_.leaf; }
  Unit cut(std::uint64_t leaves, std::uint64_t end);
  void add(MergeTree::Node node, double seconds);
  void count(const Statistics& statistics, std::uint64_t first, double seconds);

  SavedSeries books_;  // its nodes live in tree_
  Tuning tuning_;
  MergeTree tree_;
  std::map<std::uint64_t, Early> ahead_;
  std::map<std::uint64_t, std::uint64_t> unclaimed_;  // ranges of leaves, first → end; the last is endless
  bool remainder_unclaimed_ = false, may_run_ahead_ = true, has_forecast_ = false;
  bool abandoned_ = false;  // a sample failed, of a series that can be done without
  double timed_seconds_, timed_samples_;
  std::uint64_t received_ = 0, expected_ = 0;
};

}  // namespace telescope
