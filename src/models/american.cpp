// An American or Bermudan option on a geometric Brownian motion.
#include <algorithm>
#include <array>
#include <cmath>

#include "models/catalogue.hpp"
#include "models/exercise.hpp"
#include "models/put_policy.hpp"
#include "telescope/error.hpp"
#include "telescope/stopping.hpp"

namespace telescope {
namespace {

/// A put on S = K e^x. A call is the put with spot and strike swapped, and the rate and the dividend too,
/// which keeps every payoff bounded.
struct Put {
  static constexpr std::size_t size = 1, factors = 1;
  static constexpr bool one_interval = true;
  static constexpr double value_cost = 6;

  [[nodiscard]] std::array<double, 1> start() const { return {x0}; }

  void step(auto& x, double /*t*/, double h, const auto& dw) const {
    x[0] = fma(sigma, dw[0], x[0] + drift * h);
  }

  [[nodiscard]] auto may_stop(double /*t*/, const auto& x) const { return x[0] < 0.0; }
  [[nodiscard]] auto payoff(const auto& t, const auto& x) const {
    return strike * exp(-rate * t) * (1.0 - exp(x[0]));
  }

  /// The European put's discounted value.
  [[nodiscard]] auto control(const auto& t, const auto& x) const {
    const auto left = max(maturity - t, 1e-200), deviation = sigma * sqrt(left);
    const auto d = -fma(drift, left, x[0]) / deviation;
    return strike * discount *
           (normal_cdf(d) - exp(fma(rate - dividend, left, x[0])) * normal_cdf(d - deviation));
  }

  /// The most that a path is paid, unless it strays further than any normal variate can.
  [[nodiscard]] double rare_event_bound(double chance) const {
    const double lowest = x0 + std::min(drift, 0.0) * maturity - lattice_reach * sigma * std::sqrt(maturity);
    return chance * strike * std::max(discount, 1.0) * std::max(-std::expm1(lowest), 0.0);
  }

  [[nodiscard]] std::pair<double, std::array<double, 1>> section(double x) const {
    return {is_call ? strike * std::exp(x0 - x) : strike * std::exp(x), {x}};
  }

  bool is_call;
  double strike, x0, rate, dividend, sigma, maturity;
  double drift = rate - dividend - sigma * sigma / 2, discount = std::exp(-rate * maturity);
};

/// The last level's edges on some of its dates, moved in to suit a contract with more dates than that.
std::vector<BoundaryPoint> boundary_of(const Put& put, const PutPolicy& policy) {
  if (policy.levels.empty()) return {};
  const PutSolution& last = policy.levels.back();
  const Dates dates = policy.last_dates();
  const double h = policy.dates > 0 ? policy.horizon / static_cast<double>(policy.dates) : 0;
  const double shift = Band::continuity_shift * put.sigma * (std::sqrt(dates.spacing()) - std::sqrt(h));
  const auto spot = [&](double x) { return std::abs(x) == Band::far ? no_edge : put.section(x).first; };
  std::vector<BoundaryPoint> points;
  const std::size_t skip = 1 + dates.count() / (boundary_points + 1);
  for (std::size_t date = 1 + (dates.count() + skip - 2) % skip; date < dates.count(); date += skip) {
    const double low = last.low[date] + shift, high = last.high[date] - shift;
    if (low < high)
      points.push_back({dates.time(date), spot(put.is_call ? high : low), spot(put.is_call ? low : high)});
  }
  return points;
}

/// Every level has the price that training found.
class KnownPut : public PolicyModel {
 public:
  KnownPut(const Put& put, const PutPolicy& policy, int last_level)
      : PolicyModel(traits_for(last_level, last_level == 0), {policy.loss}),
        price_(policy.known_price),
        boundary_(boundary_of(put, policy)) {}

  [[nodiscard]] std::vector<BoundaryPoint> boundary() const override { return boundary_; }

 private:
  void sample_price(Block& block) const override {
    std::ranges::fill(block.fine(), price_);
    std::ranges::fill(block.coarse(), price_);
  }
  [[nodiscard]] bool is_certain(Term /*term*/) const override { return true; }
  [[nodiscard]] std::optional<double> price_bias(int /*level*/) const override { return 0; }

  double price_;
  std::vector<BoundaryPoint> boundary_;
};

/// Each level follows the best rule for its own dates, and the lattice gives its bias. A level past the last
/// that was solved is never needed, but can be asked for.
class PutLadder : public StoppingLadder<Put> {
 public:
  PutLadder(std::unique_ptr<const Put> put, const StoppingOptions& options, PutPolicy policy)
      : StoppingLadder(*put, options, finest(*put, options, policy), true,
                       traits_for(last_level_of(options), is_on_own_dates(options, policy))),
        put_(std::move(put)),
        ladder_(options),
        boundary_(boundary_of(*put_, policy)),
        levels_(std::move(policy.levels)) {}

  [[nodiscard]] std::vector<BoundaryPoint> boundary() const override { return boundary_; }

 private:
  static bool is_on_own_dates(const StoppingOptions& options, const PutPolicy& policy) {
    return options.dates > 0 && std::ssize(policy.levels) > last_level_of(options);
  }

  static Policy<Band> finest(const Put& put, const StoppingOptions& options, const PutPolicy& policy) {
    const PutSolution& last = policy.levels.back();
    return {
        Band(policy.last_dates(), last.low, last.high, put.sigma), {}, {policy.loss}, last_level_of(options)};
  }

  [[nodiscard]] Band rule_on(int level) const override {
    if (level >= std::ssize(levels_)) return StoppingLadder::rule_on(level);
    return {dates_on(level, ladder_), levels_[level].low, levels_[level].high, put_->sigma};
  }

  /// The lattice knows nothing of smoothed decisions.
  [[nodiscard]] std::optional<double> price_bias(int level) const override {
    if (ladder_.smoothing > 0) return std::nullopt;
    return level < std::ssize(levels_) ? std::abs(levels_.back().value - levels_[level].value) : 0;
  }

  std::unique_ptr<const Put> put_;
  StoppingOptions ladder_;
  std::vector<BoundaryPoint> boundary_;
  std::vector<PutSolution> levels_;
};

class American : public Learner {
 public:
  American(const Put& put, double intrinsic, StoppingOptions options)
      : put_(put),
        terms_{put.strike, put.x0, put.rate, put.dividend, put.sigma},
        intrinsic_(intrinsic),
        options_(std::move(options)) {}

  [[nodiscard]] ModelTraits traits() const override {
    return PolicyModel::traits_for(last_level_of(options_), options_.dates > 0);
  }
  [[nodiscard]] double cost(Term term) const override {
    return StoppingLadder<Put>::cost_of(put_, options_, true, term);
  }

  [[nodiscard]] Knowledge train(Trainer& trainer) const override {
    const double european = std::max(put_.control(0.0, put_.start()), 0.0);
    return to_knowledge(find_put_policy(trainer, terms_, options_, european, intrinsic_));
  }

  void study(const Knowledge& question, Batch& batch) const override { study_put(terms_, question, batch); }

  [[nodiscard]] std::unique_ptr<Model> trained(const Knowledge& knowledge) const override {
    if (from_knowledge<double>(knowledge) != PutPolicy::solved)
      throw InputError(
          "the stored exercise policy is of an earlier kind, whose error is not known: start a new run");
    auto policy = from_knowledge<PutPolicy>(knowledge);
    if (policy.is_known) return std::make_unique<KnownPut>(put_, policy, last_level_of(options_));
    StoppingOptions ladder = policy.ladder();
    ladder.smoothing = options_.smoothing;
    const Put put{put_.is_call, put_.strike, put_.x0, put_.rate, put_.dividend, put_.sigma, policy.horizon};
    return std::make_unique<PutLadder>(std::make_unique<const Put>(put), ladder, std::move(policy));
  }

 private:
  Put put_;
  PutTerms terms_;
  double intrinsic_;
  StoppingOptions options_;
};

std::unique_ptr<Model> make_american(const Parameters& parameters) {
  Exercise terms(parameters);
  const bool is_call = parameters.text("kind") == "call";
  if (is_call) {
    std::swap(terms.s0, terms.strike);
    std::swap(terms.rate, terms.dividend);
  }
  if (terms.is_certain() || terms.strike == 0 || terms.s0 == 0)
    return certain_exercise(terms, {-terms.s0, terms.strike});
  // Waiting then costs no interest on the strike, and forgoes no more than it gains on the asset.
  if (terms.rate <= 0 && terms.dividend >= terms.rate) terms.stopping.dates = 1;
  return std::make_unique<American>(Put{is_call, terms.strike, std::log(terms.s0 / terms.strike), terms.rate,
                                        terms.dividend, terms.sigma, terms.stopping.maturity},
                                    terms.strike - terms.s0, terms.stopping);
}

}  // namespace

ModelDefinition american_model() {
  std::vector<Option> options = Exercise::options(1, 0);
  options.insert(options.begin(), choice("kind", {"put", "call"}, "its side"));
  options.push_back(without_default<std::uint64_t>(
      "dates", "equally spaced exercise dates (default: any time)", {1, 1 << 20}));
  return {"american", "an American or Bermudan option on a geometric Brownian motion",
          "--s0 36 --strike 40 --rate 0.06 --eps 0.001", options, make_american};
}

}  // namespace telescope
