#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "reduction/lesson.hpp"
#include "telescope/model.hpp"

namespace telescope {

/// The immutable state that a phase of the run hands to the workers, with each of its units.
struct Tuning {
  enum class Use {
    estimate,  ///< the model's outputs, with less variance
    scan,      ///< under a random drift: what each `scanned` output's second moment would be under each drift
    regress,   ///< the products that fit control coefficients
    study,     ///< a sample is a learner's batch, and the lesson is its question
  };

  Use use = Use::estimate;
  bool antithetic = false;
  double drift = 0;
  std::vector<double> coefficients{};  ///< for each output, one for each feature; or none
  std::vector<std::size_t> scanned{};
  std::shared_ptr<const Lesson> lesson{};
  bool sobol = false;

  [[nodiscard]] bool plain() const {
    return use == Use::estimate && !antithetic && drift == 0 && coefficients.empty();
  }

  /// All but the lesson, which travels only when it is new.
  static void fields(auto& self, const auto& visit) {
    visit(self.use, self.antithetic, self.drift, self.coefficients, self.scanned, self.sobol);
  }
};

/// The drifts that a scan tries: −7, −6.75, …, 7.
inline constexpr std::size_t scan_points = 57;
inline double scan_drift(std::size_t point) { return 0.25 * static_cast<double>(point) - 7; }

/// Where a pilot's results lie among the outputs of a TunedModel. With Z the driver less its drift and τ its
/// variance, the features are Z, Z² − τ and the model's controls. Under a drift those controls are left at 0:
/// they would need the likelihood ratio, whose tail no pilot sees.
struct ProbeLayout {
  explicit ProbeLayout(const ModelTraits& traits) : features(2 + traits.controls) {}

  static std::size_t scan_mean(std::size_t scanned) { return scanned * (scan_points + 1); }
  static std::size_t scan_square(std::size_t scanned, std::size_t point) {
    return scan_mean(scanned) + 1 + point;
  }

  /// Items are the features, then the outputs. Each has its value, then its product with each feature.
  [[nodiscard]] std::size_t value(std::size_t item) const { return item * (features + 1); }
  [[nodiscard]] std::size_t product(std::size_t item, std::size_t feature) const {
    return value(item) + 1 + feature;
  }

  std::size_t features;
};

/// A model after its training, under variance reduction. Each level gets the same tuning, so this is simply
/// another ladder with the same limit: it telescopes, and the estimator need not know. With a plain tuning it
/// is the model itself.
class TunedModel : public Model {
 public:
  TunedModel(const Model& model, Tuning tuning);

  [[nodiscard]] ModelTraits traits() const override;
  void sample(Block& block) const override;
  [[nodiscard]] double cost(Term term) const override;
  [[nodiscard]] std::optional<double> known_variance(Term term, std::size_t output) const override;
  [[nodiscard]] std::optional<double> bias_bound(int level, std::size_t output) const override {
    return model_.bias_bound(level, output);
  }
  [[nodiscard]] std::optional<double> rare_event_bound(std::size_t output, double chance) const override;

  [[nodiscard]] TrainingError training_error(std::size_t output, Estimate so_far) const override {
    return model_.training_error(output, so_far);
  }
  [[nodiscard]] std::vector<BoundaryPoint> boundary() const override { return model_.boundary(); }

  [[nodiscard]] const Tuning& tuning() const { return tuning_; }

 private:
  /// A pair of levels that the model cannot couple itself.
  [[nodiscard]] bool is_distant(Term term) const {
    return term.coupled() && term.coarse != term.level - 1 && !traits_.any_pair;
  }
  void sample_distant(Block& block) const;
  void study(Block& block) const;
  void add_estimates(Block& raw, Block& block, bool second) const;
  static void draw_scan_drifts(Block& raw);
  void add_items(Block& raw, Block& block, bool second) const;
  void write_products(Block& block) const;
  void write_scan(Block& raw, Block& block) const;

  const Model& model_;
  Tuning tuning_;
  ModelTraits traits_;
  ProbeLayout layout_;
  std::size_t controls_in_use_ = 0;
};

}  // namespace telescope
