#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "nested/atom.hpp"
#include "nested/inner_means.hpp"
#include "nested/quantile.hpp"
#include "nested/survey.hpp"
#include "telescope/options.hpp"

namespace telescope {
namespace {

using Kind = Measure::Kind;

constexpr double infinity = std::numeric_limits<double>::infinity();

// Where an inner function draws random numbers only in scenarios that training never met.
constexpr std::uint64_t most_where_unforeseen = 1 << 14;
// The search for rare scenarios may cost this many inner samples.
constexpr double search_cost = 1 << 25;
// The halves of a coarse value weigh 1/2 ± this. With equal weights a correction is exactly 0 wherever the
// measure is linear across the inner noise, and levels that never differ show no convergence.
constexpr double half_imbalance = 1.0 / 128;

struct Findings {
  bool adaptive = true;
  InnerLaw law{};
  Quantile quantile{};
  std::uint64_t search = 0;      ///< fewest scenarios on the coarsest level
  std::uint64_t crowded_at = 0;  ///< see Atom
  double unresolved_noise = 0;  ///< of an inner mean, where its rare values could not be sampled often enough
  double imbalance = 0;
  double wild_value = 0;  ///< see LossSurvey; 0 where none is watched for

  static constexpr std::size_t numbers = 13;
  static void fields(auto& self, const auto& visit) {
    visit(self.adaptive, self.law, self.quantile, self.search, self.crowded_at, self.unresolved_noise,
          self.imbalance, self.wild_value);
  }
};

/// A rare scenario can then move the measure only in step with its chance.
bool is_bounded(const Measure& measure) {
  return measure.kind == Kind::probability || measure.kind == Kind::var;
}

/// The least inner count doubles from level to level. So does the greatest, or for an indicator it grows four
/// times: only the few scenarios near the threshold get that far.
class NestedLadder : public Model {
 public:
  NestedLadder(const Nest& nest, const Measure& measure, Findings findings)
      : nest_(measure.kind == Kind::es && nest.widened ? *nest.widened : nest),
        measure_(measure),
        law_(findings.law),
        quantile_(findings.quantile),
        search_(findings.search),
        crowded_at_(findings.crowded_at),
        unresolved_noise_(findings.unresolved_noise),
        imbalance_(findings.imbalance),
        wild_value_(findings.wild_value),
        adaptive_(findings.adaptive && measure.kind != Kind::function),
        is_widened_(&nest_ != &nest),
        quadruples_(adaptive_ && measure.kind != Kind::es),
        threshold_(measure.kind == Kind::probability ? measure.parameter : quantile_.place) {}

  [[nodiscard]] ModelTraits traits() const override {
    const std::array names{"probability", "var", "es", "value"};
    const auto fewer = [&](std::uint64_t samples) {
      return std::max(samples * pack_size / std::max<std::uint64_t>(law_.least, pack_size),
                      std::min<std::uint64_t>(samples, 64));
    };
    const Pace pace{
        .leaf = fewer(nest_.pace.leaf),
        .pilot = fewer(nest_.pace.pilot),
        .pilot_limit = std::max<std::uint64_t>(nest_.pace.pilot_limit * pack_size / law_.least, 1 << 14),
        .search = search_};
    const bool has_one_level = is_located() || law_.is_exact();
    return {.outputs = {{names.at(static_cast<std::size_t>(measure_.kind))}},
            .pace = pace,
            .last_level = has_one_level ? 0
                          : quadruples_ ? 14
                                        : 28,
            .top_is_exact = has_one_level,
            .weak_order = quadruples_ ? 2.0 : 1.0,
            .usual_order = quadruples_ ? 1.5 : 0.75,
            .levels_converge = true,
            .thread_safe = nest_.thread_safe,
            .fixed_draws = false};
  }

  [[nodiscard]] double cost(Term term) const override {
    return static_cast<double>(counts(term.level).least);
  }
  [[nodiscard]] std::optional<double> known_variance(Term /*term*/, std::size_t /*output*/) const override {
    return is_located() ? std::optional(0.0) : std::nullopt;
  }
  [[nodiscard]] std::optional<double> rare_event_bound(std::size_t /*output*/, double chance) const override {
    if (measure_.kind == Kind::probability) return chance;
    if (measure_.kind == Kind::var) return quantile_.gain * chance;
    return std::nullopt;
  }
  void interrupt() const override { nest_.interrupt(); }

  void sample(Block& block) const override {
    const Term term = block.term();
    // A loss above the threshold counts in a shortfall with its size, so it needs all its samples.
    const Window window{threshold_, measure_.kind == Kind::function ? infinity : 0,
                        is_bounded(measure_) ? 0 : infinity};
    const InnerMeans means = inner_means(nest_, block, counts(term.level), counts(std::max(term.coarse, 0)),
                                         window, law_, wild_value_);
    block.add_cost(means.samples - cost(term) * static_cast<double>(block.size()));
    evaluate(means.fine, block.fine());
    weigh(block, block.fine());
    if (!term.coupled()) return;
    std::vector<double> other(block.size());
    evaluate(means.halves[0], block.coarse());
    evaluate(means.halves[1], other);
    for (std::size_t i = 0; i < other.size(); ++i) {
      double& coarse = block.coarse()[i];
      coarse = (coarse + other[i]) / 2 + imbalance_ * (coarse - other[i]);
    }
    weigh(block, block.coarse());
  }

  [[nodiscard]] TrainingError training_error(std::size_t /*output*/, Estimate so_far) const override {
    if (unresolved_noise_ > 0) {
      // Noise of deviation s moves the mean of a tail by at most s/√tail.
      const double bias =
          measure_.kind == Kind::probability ? 0.5
          : measure_.kind == Kind::function
              ? unresolved_noise_
              : unresolved_noise_ / std::sqrt(std::min(measure_.parameter, 1 - measure_.parameter)) +
                    quantile_.error(measure_);
      return {bias, 0,
              "The inner samples take rare, large values, which too few scenarios met: make those less rare, "
              "as by importance sampling, or raise --budget if there is one"};
    }
    if (measure_.kind == Kind::function) return {};
    if (measure_.kind == Kind::probability) {
      return {quantile_.bracket, 0,
              "Twice that share of the losses cannot be told from the threshold, and half of them were "
              "counted: move the threshold off that value, or raise --budget if there is one"};
    }
    return {quantile_.error(measure_, std::abs(so_far.value - threshold_) - 2 * so_far.std_error),
            is_located() ? quantile_.miss : 0,
            "The quantile could not be located well enough, as where the loss has a gap there: loosen the "
            "target, raise --budget, or change the tail"};
  }

 private:
  /// Training has left nothing to do.
  [[nodiscard]] bool is_located() const { return measure_.kind == Kind::var && quantile_.bracket > 0; }

  [[nodiscard]] Counts counts(int level) const {
    if (law_.is_exact()) return {1, most_where_unforeseen};
    const std::uint64_t least = law_.least << level;
    if (!adaptive_) return {std::max(least, crowded_at_ << level), std::max(least, crowded_at_ << level)};
    // Levels on which losses crowd at the threshold would all agree, so level 2 already gets past them.
    return {least, std::max(8 * law_.least, crowded_at_ / 4) << (quadruples_ ? 2 * level : level)};
  }

  // A shortfall's value is c + (L − c)⁺/tail, and only its second part depends on the scenario.
  void weigh(Block& block, std::span<double> values) const {
    if (!is_widened_) return;
    for (double& value : values) value -= threshold_;
    nest_.weigh(block, values);
    for (double& value : values) value += threshold_;
  }

  // From the located quantile c, the value at risk is one Newton step, and the shortfall c + E(L − c)⁺/tail.
  void evaluate(std::span<const double> means, std::span<double> values) const {
    if (measure_.kind == Kind::function) {
      measure_.function(means, values);
      // A function such as max could hide a mean that is not finite.
      for (std::size_t i = 0; i < means.size(); ++i) {
        if (!std::isfinite(means[i])) values[i % values.size()] = means[i];
      }
      return;
    }
    const double tail = measure_.parameter;
    std::ranges::transform(means, values.begin(), [&](double loss) {
      const double exceeds = !std::isfinite(loss) ? loss - loss : loss >= threshold_ ? 1 : 0;
      if (measure_.kind == Kind::probability) return exceeds;
      return threshold_ + (measure_.kind == Kind::var ? quantile_.gain * (exceeds - tail)
                                                      : exceeds * (loss - threshold_) / tail);
    });
  }

  const Nest& nest_;
  const Measure& measure_;
  InnerLaw law_;
  Quantile quantile_;
  std::uint64_t search_, crowded_at_;
  double unresolved_noise_, imbalance_, wild_value_;
  bool adaptive_, is_widened_, quadruples_;
  double threshold_;
};

class Nested : public Learner {
 public:
  Nested(std::shared_ptr<const Nest> nest, Measure measure)
      : nest_(std::move(nest)), measure_(std::move(measure)), plain_(*nest_, measure_, {.adaptive = false}) {
    if (measure_.kind == Kind::probability) require_in_range("threshold", measure_.parameter, {});
    if (has_quantile()) require_in_range("tail", measure_.parameter, {1e-6, 1 - 1e-6});
    if (measure_.kind != Kind::function && nest_->means != 1)
      throw InputError("a risk measure is of one loss; for several inner means, give a function of them");
  }

  [[nodiscard]] ModelTraits traits() const override { return plain_.traits(); }
  [[nodiscard]] double cost(Term term) const override { return plain_.cost(term); }
  void interrupt() const override { nest_->interrupt(); }

  [[nodiscard]] Knowledge train(Trainer& trainer) const override {
    Surveyor surveyor(trainer);
    // Later rounds take many inner samples where they matter most, and may meet values that the survey
    // missed.
    for (LossSurvey survey = survey_losses(*nest_, measure_, surveyor);;
         survey = survey_again(survey, surveyor)) {
      const Findings findings = find(survey, surveyor);
      if (survey.is_capped || !survey.falls_short(surveyor)) return to_knowledge(findings);
    }
  }
  void study(const Knowledge& question, Batch& batch) const override {
    study_losses(*nest_, question, batch);
  }
  [[nodiscard]] std::unique_ptr<Model> trained(const Knowledge& knowledge) const override {
    // Files of earlier versions lack the last findings.
    Knowledge padded = knowledge;
    padded.resize(std::max(padded.size(), Findings::numbers));
    return std::make_unique<NestedLadder>(*nest_, measure_, from_knowledge<Findings>(padded));
  }

 private:
  [[nodiscard]] bool has_quantile() const { return measure_.kind == Kind::var || measure_.kind == Kind::es; }

  [[nodiscard]] Findings find(const LossSurvey& survey, Surveyor& surveyor) const {
    Findings findings{!surveyor.trainer.single_level(), survey.law};
    if (has_quantile()) findings.quantile = locate_quantile(measure_, survey, nest_->is_regular, surveyor);
    if (measure_.kind == Kind::probability && !survey.law.is_exact()) {
      const Atom atom = atom_at(measure_.parameter, survey.law, nest_->is_regular, surveyor);
      findings.quantile.bracket = atom.share / 2;
      findings.crowded_at = atom.crowded_at;
    }
    if (!is_bounded(measure_)) findings.imbalance = half_imbalance;
    const auto least = static_cast<double>(survey.law.least);
    if (!is_bounded(measure_) && !nest_->is_regular) {
      const double affordable = std::clamp(surveyor.trainer.budget_left() / 8, 0.0, search_cost) / least;
      findings.search = std::min(searched_scenarios, static_cast<std::uint64_t>(affordable));
    }
    if (survey.falls_short(surveyor)) findings.unresolved_noise = std::sqrt(survey.law.variance / least);
    // An indicator hides a value's size from the run's own statistics.
    if (is_bounded(measure_) && !nest_->is_regular && !survey.law.is_exact() && !survey.falls_short(surveyor))
      findings.wild_value = survey.wild_value(surveyor);
    return findings;
  }

  std::shared_ptr<const Nest> nest_;
  Measure measure_;
  NestedLadder plain_;
};

}  // namespace

Measure Measure::mean_of(std::function<double(std::span<const double>)> f) {
  return {Kind::function, 0, [f = std::move(f)](std::span<const double> means, std::span<double> values) {
            std::vector<double> own(means.size() / values.size());
            for (std::size_t i = 0; i < values.size(); ++i) {
              for (std::size_t k = 0; k < own.size(); ++k) own[k] = means[k * values.size() + i];
              values[i] = f(own);
            }
          }};
}

std::unique_ptr<Model> nested_model(std::shared_ptr<const Nest> nest, Measure measure) {
  return std::make_unique<Nested>(std::move(nest), std::move(measure));
}

}  // namespace telescope
