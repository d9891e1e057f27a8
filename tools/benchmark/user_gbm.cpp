// The built-in European call, as a user would write it: as an SDE, and one sample at a time. It is built both
// as a program and as a plug-in.
#include <telescope/function.hpp>
#include <telescope/plugin.hpp>
#include <telescope/run.hpp>
#include <telescope/sde.hpp>

using namespace telescope;

struct Call : Sde {
  auto drift(const auto& s, double /*t*/) const { return rate * s; }
  auto diffusion(const auto& s, double /*t*/) const { return sigma * s; }
  auto payoff(const auto& s) const { return discount * max(s - strike, 0.0); }

  double start = 100, strike = 100, rate = 0.05, sigma = 0.2, discount = exp(-rate * maturity);
};

std::unique_ptr<Model> make(const Parameters& parameters) {
  if (!parameters.flag("scalar")) return std::make_unique<SdeModel<Call>>();
  const auto one_sample = [call = Call()](int /*level*/, Sample<double>& random) {
    double fine = call.start, coarse = fine;
    const auto milstein = [&](double& s) {
      return [&](const auto& step) {
        const double noise = call.sigma * step.dw[0];
        s *= 1 + (call.rate - square(call.sigma) / 2) * step.h + noise + noise * noise / 2;
      };
    };
    walk(random, Grid(call.maturity, random.term()), milstein(fine), milstein(coarse));
    return std::pair{call.payoff(fine), call.payoff(coarse)};
  };
  return function_model(one_sample, {.pace = vector_samples});
}

ModelDefinition definition() {
  return {"gbm", "a call", "--eps 0.01", {{"scalar", false, "one sample at a time"}}, make};
}

TELESCOPE_PLUGIN(definition())

int main(int argc, char** argv) { return command_line(argc, argv, {definition()}); }
