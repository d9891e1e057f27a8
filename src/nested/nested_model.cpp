#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "nested/inner_means.hpp"
#include "nested/quantile.hpp"
#include "telescope/options.hpp"

namespace telescope {
namespace {

using Kind = Measure::Kind;

struct Findings {
  bool adaptive = true;
  InnerLaw law{};
  Quantile quantile{};

  static void fields(auto& self, const auto& visit) { visit(self.adaptive, self.law, self.quantile); }
};

/// The least inner count doubles from level to level. So does the greatest, or for an indicator it grows four
/// times: only the few scenarios near the threshold get that far.
class NestedLadder : public Model {
 public:
  NestedLadder(const Nest& nest, const Measure& measure, Findings findings)
      : nest_(nest),
        measure_(measure),
        law_(findings.law),
        quantile_(findings.quantile),
        adaptive_(findings.adaptive && measure.kind != Kind::function),
        quadruples_(adaptive_ && measure.kind != Kind::es),
        threshold_(measure.kind == Kind::probability ? measure.parameter : quantile_.place) {}

  [[nodiscard]] ModelTraits traits() const override {
    const std::array names{"probability", "var", "es", "value"};
    const auto fewer = [&](std::uint64_t samples) {
      return std::max(samples * pack_size / law_.least, std::min<std::uint64_t>(samples, 64));
    };
    const Pace pace{fewer(nest_.pace.leaf), fewer(nest_.pace.pilot),
                    std::max<std::uint64_t>(fewer(nest_.pace.pilot_limit), 1 << 14)};
    return {.outputs = {{names.at(static_cast<std::size_t>(measure_.kind))}},
            .pace = pace,
            .last_level = is_located()  ? 0
                          : quadruples_ ? 14
                                        : 28,
            .top_is_exact = is_located(),
            .weak_order = quadruples_ ? 2.0 : 1.0,
            .usual_order = quadruples_ ? 1.5 : 0.75,
            .thread_safe = nest_.thread_safe,
            .fixed_draws = false};
  }

  [[nodiscard]] double cost(Term term) const override {
    return static_cast<double>(counts(term.level).least);
  }
  [[nodiscard]] std::optional<double> known_variance(Term /*term*/, std::size_t /*output*/) const override {
    return is_located() ? std::optional(0.0) : std::nullopt;
  }
  void interrupt() const override { nest_.interrupt(); }

  void sample(Block& block) const override {
    const Term term = block.term();
    // A loss above the threshold counts in a shortfall with its size, so it needs all its samples.
    const Window window{threshold_, 0,
                        measure_.kind == Kind::es ? std::numeric_limits<double>::infinity() : 0};
    const InnerMeans means =
        inner_means(nest_, block, counts(term.level), counts(std::max(term.coarse, 0)), window, law_);
    block.add_cost(means.samples - cost(term) * static_cast<double>(block.size()));
    evaluate(means.fine, block.fine());
    if (!term.coupled()) return;
    std::vector<double> other(block.size());
    evaluate(means.halves[0], block.coarse());
    evaluate(means.halves[1], other);
    for (std::size_t i = 0; i < other.size(); ++i) block.coarse()[i] = (block.coarse()[i] + other[i]) / 2;
  }

  [[nodiscard]] TrainingError training_error(std::size_t /*output*/, Estimate so_far) const override {
    if (measure_.kind == Kind::function) return {};
    if (measure_.kind == Kind::probability) {
      return {quantile_.bracket, 0,
              "Twice that share of the losses cannot be told from the threshold, and half of them were "
              "counted: move the threshold off that value"};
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
    const std::uint64_t least = law_.least << level;
    return {least, adaptive_ ? 8 * least << (quadruples_ ? level : 0) : least};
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
  bool adaptive_, quadruples_;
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
    const LossSurvey survey = survey_losses(trainer);
    Findings findings{!trainer.single_level(), survey.law};
    if (has_quantile()) findings.quantile = locate_quantile(measure_, survey, trainer);
    if (measure_.kind == Kind::probability)
      findings.quantile.bracket = atom_at(measure_.parameter, survey.law, trainer) / 2;
    return to_knowledge(findings);
  }
  void study(const Knowledge& question, Batch& batch) const override {
    study_losses(*nest_, question, batch);
  }
  [[nodiscard]] std::unique_ptr<Model> trained(const Knowledge& knowledge) const override {
    return std::make_unique<NestedLadder>(*nest_, measure_, from_knowledge<Findings>(knowledge));
  }

 private:
  [[nodiscard]] bool has_quantile() const { return measure_.kind == Kind::var || measure_.kind == Kind::es; }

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
