// Options on dS = (r − q) S dt + σ S dW, with 2^l steps on level l.
#include <cmath>

#include "models/catalogue.hpp"
#include "telescope/path.hpp"

namespace telescope {
namespace {

class Gbm : public Model {
 public:
  explicit Gbm(const Parameters& p)
      : s0_(p.number("s0")), strike_(p.number("strike")), drift_(p.number("rate") - p.number("dividend")),
        sigma_(p.number("sigma")), maturity_(p.number("maturity")), discount_(std::exp(-p.number("rate") * maturity_)),
        sign_(p.text("kind") == "call" ? 1 : -1), ito_(p.text("scheme") == "milstein" ? sigma_ * sigma_ / 2 : 0),
        digital_(p.text("payoff") == "digital") {}

  [[nodiscard]] ModelTraits traits() const override {
    return {.outputs = {{"price"}}, .pace = vector_samples, .last_level = 26};
  }

  void sample(Block& block) const override {
    const Grid grid(maturity_, block.term());
    in_lanes(block, [&, *this](auto& sample) {
      RealOf<decltype(sample)> fine = s0_, coarse = s0_;
      const auto advance = [&](auto& s) {
        return [&](const auto& step) { s *= fma(fma(ito_, step.dw[0], sigma_), step.dw[0], 1 + (drift_ - ito_) * step.h); };
      };
      walk(sample, grid, advance(fine), advance(coarse));
      const auto payoff = [&](const auto& s) {
        const auto gain = max(fma(s, sign_ * discount_, -sign_ * discount_ * strike_), 0.0);
        return digital_ ? select(gain > 0.0, discount_, gain) : gain;
      };
      sample.set(payoff(fine), payoff(coarse));
    });
  }

 private:
  double s0_, strike_, drift_, sigma_, maturity_, discount_, sign_, ito_;
  bool digital_;
};

}  // namespace

ModelDefinition gbm_model() {
  return {"gbm",
          "options on a geometric Brownian motion",
          "--payoff european --strike 110 --eps 0.001",
          {
              choice("payoff", {"european", "digital"}, "what the option pays"),
              choice("kind", {"call", "put"}, "its side"),
              {"strike", 100.0, "strike price", non_negative},
              {"maturity", 1.0, "years to expiry", non_negative},
              {"s0", 100.0, "spot price", positive},
              {"rate", 0.05, "interest rate, continuously compounded"},
              {"dividend", 0.0, "dividend yield"},
              {"sigma", 0.2, "volatility", non_negative},
              choice("scheme", {"milstein", "euler"}, "time stepping"),
          },
          construct<Gbm>};
}

}  // namespace telescope
