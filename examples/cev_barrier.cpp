// A down-and-out call on dS = r S dt + σ S₀ (S/S₀)^β dW, as a program with the whole command line:
//   cev_barrier run --beta 0.5 --eps 0.005
#include <telescope/run.hpp>
#include <telescope/sde.hpp>

using namespace telescope;

struct CevBarrier : Sde {
  explicit CevBarrier(const Parameters& p) : beta(p.number("beta")), down_and_out(p.number("barrier")) {}

  auto drift(const auto& s, double /*t*/) const { return rate * s; }
  auto diffusion(const auto& s, double /*t*/) const {
    return sigma * start * pow(max(s * (1 / start), 0.0), beta);
  }
  auto payoff(const auto& s) const { return exp(-rate * maturity) * max(s - strike, 0.0); }

  double start = 100, strike = 100, rate = 0.05, sigma = 0.25, beta, down_and_out;
};

int main(int argc, char** argv) {
  const std::vector<Option> options{{"beta", 0.5, "elasticity", {0, 1}},
                                    {"barrier", 85.0, "knock-out level", positive}};
  return command_line(
      argc, argv,
      {{"cev", "a down-and-out call under CEV", "--eps 0.005", options, construct<SdeModel<CevBarrier>>}});
}
