// For a model that must learn something before it can be sampled: an exercise policy, a quantile.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "telescope/knowledge.hpp"
#include "telescope/model.hpp"

namespace telescope {

/// One piece of a training round: random streams of its own in, sums out.
struct Batch {
  StreamKey key;
  std::uint64_t index = 0;
  std::vector<double> sums{};
  double cost = 0;
};

/// The run's workers and its target, as a model in training sees them.
class Trainer {
 public:
  virtual ~Trainer() = default;

  /// The total of `Learner::study`'s sums over some batches. Each call has streams that nothing else uses.
  virtual std::vector<double> study(const Knowledge& question, std::uint64_t batches) = 0;

  /// The error that the first output is to reach, given rough values of its mean and of its samples' standard
  /// deviation and cost. Throws InputError where no number of samples could reach it.
  [[nodiscard]] virtual double wanted_error(double mean, double deviation, double cost) const = 0;

  /// Counts work that was done outside `study`.
  virtual void add_cost(double cost) = 0;
  [[nodiscard]] virtual double cost_spent() const = 0;
  /// What training may still spend of the run's budget; infinite without one.
  [[nodiscard]] virtual double budget_left() const = 0;

  /// The run is plain Monte Carlo on one level.
  [[nodiscard]] virtual bool single_level() const = 0;
};

/// Declares the traits and the costs of the model that it will become.
class Learner : public Model {
 public:
  /// Runs once, on rank 0. What it returns is checkpointed, and sent to every rank.
  [[nodiscard]] virtual Knowledge train(Trainer& trainer) const = 0;

  /// Sets a batch's sums from the question and its streams alone. Several threads call this at once.
  virtual void study(const Knowledge& /*question*/, Batch& /*batch*/) const {}

  /// The model to sample. It may refer to this one.
  [[nodiscard]] virtual std::unique_ptr<Model> trained(const Knowledge& knowledge) const = 0;

  [[nodiscard]] const Learner* learner() const final { return this; }
  void sample(Block& /*block*/) const final {}
};

}  // namespace telescope
