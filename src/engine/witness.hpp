// Whether a model is still the one that made a stored run. Each check throws InputError.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "schedule/scheduler.hpp"
#include "schedule/unit.hpp"
#include "store/checkpoint.hpp"
#include "telescope/model.hpp"

namespace telescope {

/// Samples to compute again, and what the run had for them.
struct Witness {
  Unit unit;
  Statistics expected;
};

/// What `resume` computes again, cheapest first. A unit's id is its place in the list.
struct Witnesses {
  std::vector<Witness> chosen;
  std::vector<int> levels_left_out;
};

/// What decides how much `resume` checks.
struct Scrutiny {
  bool seems_unchanged = false;        ///< all that identifies the model is as it was
  std::optional<double> time_limit{};  ///< of this leg, which must still make progress
};

/// A link that keeps the first batch of a training as it passes.
class TrainingWatch : public Link {
 public:
  TrainingWatch(Link& link, TrainingWitness earlier) : link_(link), witness_(std::move(earlier)) {}

  [[nodiscard]] const TrainingWitness& witness() const { return witness_; }

  void send(int rank, const std::vector<Unit>& units) override;
  std::vector<Delivery> receive() override;
  [[nodiscard]] double now() const override { return link_.now(); }
  [[nodiscard]] double seconds_idle() const override { return link_.seconds_idle(); }

 private:
  Link& link_;
  TrainingWitness witness_;
  std::optional<Unit> awaited_;
};

/// It has the outputs and the controls that it had.
void require_same_outputs(const Model& model, const Report& report);

/// It declares what it did. Every saved series has witnesses whose values vary, if its own do. Its level
/// is left out where they would take long, and the model seems unchanged or the leg has a time limit.
Witnesses choose_witnesses(const Model& model, const Record& record, const Scrutiny& scrutiny);

/// The reply to a witness is what the run had.
void require_same_samples(const Witness& witness, const Reply& reply);

/// Makes both checks here and now, on the cheapest term alone.
void require_same_model(const Model& model, const Record& record);

/// All of a reply's samples.
Statistics total(const Reply& reply);

/// Whether two batches of a training have the same sums, within this share of each.
bool same_sums(const std::vector<double>& a, const std::vector<double>& b, double tolerance);

/// |mean| + the standard deviation; and the sum of the differences in those two.
double size_of(const Moments& moments);
double distance(const Moments& a, const Moments& b);

}  // namespace telescope
