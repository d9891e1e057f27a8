#include "estimator/training.hpp"

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <cmath>
#include <memory>
#include <string_view>
#include <utility>

#include "estimator/planner.hpp"
#include "telescope/error.hpp"

namespace telescope {
namespace {

class PoolTrainer : public Trainer {
 public:
  PoolTrainer(const Goal& goal, Sampler& sampler) : goal_(goal), sampler_(sampler) {}

  std::vector<double> study(const Knowledge& question, std::uint64_t batches) override {
    const Tuning tuning{.use = Tuning::Use::study, .lesson = std::make_shared<Lesson>(question)};
    boost::hash_combine(history_, batches);
    remember(question);
    const Series series{Purpose::study, Term::alone(round_++), static_cast<int>(history_)};
    std::vector<Tally> tallies = sampler_.sample({{series, batches, 0, tuning}});
    Statistics& statistics = tallies.front().statistics;
    cost_ += statistics.cost;
    seconds_ += tallies.front().seconds;
    remember(statistics.sums);
    return std::move(statistics.sums);
  }

  [[nodiscard]] double wanted_error(double mean, double deviation, double cost) const override {
    const double affordable =
        goal_.settings.samples ? static_cast<double>(*goal_.settings.samples) : goal_.budget / cost;
    const Target& target = goal_.targets.front();
    // A relative target of an estimate near zero is refused later, and must not drive training without end.
    const double size = std::max(std::abs(mean), deviation / 1000);
    const double asked = target.output == 0 ? telescope::wanted_error(target, size) : infinity;
    const double eps = std::max(std::isfinite(asked) ? asked : 0, deviation / std::sqrt(affordable));
    if (eps > 0) require_countable(goal_, square(deviation / eps), eps);
    return eps > 0 ? eps : deviation > 0 ? deviation / 100 : infinity;
  }

  void add_cost(double cost) override { cost_ += cost; }
  [[nodiscard]] double cost_spent() const override { return cost_; }
  [[nodiscard]] double budget_left() const override { return goal_.budget / 2 - cost_; }
  [[nodiscard]] bool single_level() const override { return goal_.settings.method == Method::mc; }

  [[nodiscard]] double seconds() const { return seconds_; }

 private:
  // A resumed run trains again, and finds the sums of each saved round waiting. A round is named by all that
  // led to it, and the first is never saved, so a changed model or target finds none that are not its own.
  void remember(const std::vector<double>& numbers) {
    const std::string_view bytes(reinterpret_cast<const char*>(numbers.data()),
                                 numbers.size() * sizeof(double));
    boost::hash_combine(history_, std::hash<std::string_view>()(bytes));
  }

  const Goal& goal_;
  Sampler& sampler_;
  int round_ = 0;
  std::size_t history_ = 0;
  double cost_ = 0, seconds_ = 0;
};

}  // namespace

Trained train(const Goal& goal, Sampler& sampler) {
  PoolTrainer trainer(goal, sampler);
  Knowledge knowledge = goal.model->learner()->train(trainer);
  if (knowledge.empty()) throw InputError("a model that trains must learn at least one number");
  return {std::move(knowledge), trainer.cost_spent(), trainer.seconds()};
}

bool needs_retraining(const Goal& goal, const Model& trained, double estimate) {
  const Target& target = goal.targets.front();
  return trained.training_error(target.output, {}).bias > 0.8 * wanted_error(target, estimate);
}

}  // namespace telescope
