// A call under Merton's jump diffusion, one sample at a time, as a plug-in:
//   telescope run plugin --library libmerton.so --intensity 1 --eps 0.02
#include <telescope/function.hpp>
#include <telescope/path.hpp>
#include <telescope/plugin.hpp>

using namespace telescope;

std::unique_ptr<Model> make_merton(const Parameters& parameters) {
  const double s0 = 100, strike = 100, rate = 0.05, sigma = 0.2, jump_mean = -0.1, jump_deviation = 0.15;
  const double intensity = parameters.number("intensity");
  const double drift = rate - intensity * std::expm1(jump_mean + jump_deviation * jump_deviation / 2);

  const auto call = [=](int /*level*/, Sample<double>& random) {
    double fine = s0, coarse = s0;
    const auto milstein = [&](double& s) {
      return [&](const auto& step) {
        const double dw = step.dw[0];
        s *= 1 + drift * step.h + sigma * dw + sigma * sigma / 2 * (dw * dw - step.h);
      };
    };
    walk(random, Grid(1, random.term()), milstein(fine), milstein(coarse));

    double jumps = 1;  // the same for both paths
    for (double t = random.exponential(); t < intensity;
         t += random.exponential()) {  // NOLINT(*FloatLoopCounter)
      jumps *= exp(jump_mean + jump_deviation * random.normal());
    }
    const auto payoff = [&](double s) { return exp(-rate) * max(s * jumps - strike, 0.0); };
    return std::pair{payoff(fine), payoff(coarse)};
  };
  return function_model(call, {.outputs = {{"price"}}, .pace = quick_samples, .driven = true});
}

TELESCOPE_PLUGIN({"merton",
                  "a call under a jump diffusion",
                  "--eps 0.02",
                  {{"intensity", 1.0, "jumps a year", {0, 100}}},
                  make_merton})
