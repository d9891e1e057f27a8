// P_l = Z_0 + Σ_{k=1..l} 2^−k Z_k + 2^−l − c·4^−l, with independent standard normals.
// E[P] = 0 and V_l = 4^−l.
#include <chrono>
#include <cmath>
#include <thread>

#include "models/catalogue.hpp"
#include "telescope/sample.hpp"

namespace telescope {
namespace {

class Calibration : public Model {
 public:
  explicit Calibration(const Parameters& p)
      : known_(p.flag("known")),
        uncoupled_(p.flag("uncoupled")),
        curvature_(p.number("curvature")),
        sleep_(p.number("sleep")),
        jitter_(p.number("jitter")) {}

  [[nodiscard]] ModelTraits traits() const override {
    return {.pace = sleep_ > 0 ? slow_samples : vector_samples, .last_level = 40, .weak_order = 1};
  }

  void sample(Block& block) const override {
    const Term term = block.term();
    const double fine_mean = mean(term.level);
    const double coarse_mean = mean(term.coarse);
    in_lanes(block, [&](auto& sample) {
      using Real = RealOf<decltype(sample)>;
      double weight = 1;
      const auto add_up = [&](Real sum, int count) {
        for (int k = 0; k < count; ++k, weight /= 2) sum = fma(weight, sample.normal(), sum);
        return sum;
      };
      Real coarse = add_up(0, term.coarse + 1);
      const Real fine = add_up(coarse, term.level - term.coarse);
      weight = 1;
      if (uncoupled_) coarse = add_up(0, term.coarse + 1);
      sample.set(fine + fine_mean, coarse + coarse_mean);
    });
    if (sleep_ > 0) wait(block);
  }

  [[nodiscard]] std::optional<double> known_variance(Term term, std::size_t /*output*/) const override {
    if (!known_) return std::nullopt;
    return uncoupled_ ? variance(term.level) + variance(term.coarse)
                      : std::ldexp(variance(term.level - term.coarse - 1), -2 * (term.coarse + 1));
  }

  [[nodiscard]] std::optional<double> bias_bound(int level, std::size_t /*output*/) const override {
    return known_ ? std::optional(std::abs(mean(level))) : std::nullopt;
  }

 private:
  [[nodiscard]] double mean(int level) const {
    return std::ldexp(1, -level) - std::ldexp(curvature_, -2 * level);
  }
  static double variance(int level) { return (4 - std::ldexp(1, -2 * level)) / 3; }

  void wait(const Block& block) const {
    Stream delays(block.key(), Variate::normal, 1);
    for (std::uint64_t i = block.first(); i < block.first() + block.size(); ++i) {
      delays.start(i / pack_size);
      const double factor = std::exp(jitter_ * delays.next()[i % pack_size]);
      std::this_thread::sleep_for(
          std::chrono::duration<double>(std::ldexp(sleep_, block.term().level) * factor));
    }
  }

  bool known_, uncoupled_;
  double curvature_, sleep_, jitter_;
};

}  // namespace

ModelDefinition calibration_model() {
  return {"calibration",
          "a test problem with mean 0, bias 2^-l and level variance 4^-l",
          "--eps 0.01",
          {
              {"known", false, "declare the variances and the bias as exact"},
              {"uncoupled", false, "give the coarse value normals of its own"},
              {"curvature", 0.0, "c in a bias of 2^-l - c 4^-l; above 2/3 the level means change sign"},
              {"sleep", 0.0, "seconds that a sample waits, times 2^l", non_negative},
              {"jitter", 0.0, "log standard deviation of a random factor on that wait", {0, 5}},
          },
          construct<Calibration>};
}

}  // namespace telescope
