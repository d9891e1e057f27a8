// The built-in European call, as a user would write it.
#include <telescope/run.hpp>
#include <telescope/sde.hpp>

using namespace telescope;

struct Call : Sde {
  explicit Call(const Parameters& p) : sigma(p.number("sigma")) {}

  auto drift(const auto& s, double /*t*/) const { return rate * s; }
  auto diffusion(const auto& s, double /*t*/) const { return sigma * s; }
  auto payoff(const auto& s) const { return discount * max(s - strike, 0.0); }

  double start = 100, strike = 100, rate = 0.05, sigma, discount = exp(-rate * maturity);
};

int main(int argc, char** argv) {
  return command_line(
      argc, argv,
      {{"gbm", "a call", "--eps 0.01", {{"sigma", 0.2, "volatility"}}, construct<SdeModel<Call>>}});
}
