// An American put on the geometric mean of three assets, as a plug-in:
//   telescope run plugin --library libbasket_put.so --dates 20 --eps 0.005
#include <telescope/plugin.hpp>
#include <telescope/stopping.hpp>

using namespace telescope;

struct BasketPut {
  static constexpr std::size_t size = 3, factors = 3;  // numbers in the state; Brownian motions
  static constexpr double strike = 100, rate = 0.05;
  static constexpr std::array<double, 3> sigma{0.2, 0.3, 0.4};

  static std::array<double, 3> start() { return {0, 0, 0}; }  // log(S/100)
  static void step(auto& x, double /*t*/, double h, const auto& dw) {
    for (std::size_t i = 0; i < size; ++i) x[i] += sigma[i] * dw[i] + (rate - sigma[i] * sigma[i] / 2) * h;
  }
  static auto payoff(const auto& t, const auto& x) {
    return exp(-rate * t) * (strike - 100.0 * exp((x[0] + x[1] + x[2]) / 3.0));
  }
};

TELESCOPE_PLUGIN({"basket-put",
                  "an American put on a geometric basket",
                  "--dates 20 --eps 0.005",
                  {{"dates", std::uint64_t{0}, "exercise dates; 0 for any time"}},
                  [](const Parameters& p) {
                    return stopping_model(BasketPut{},
                                          {.maturity = 1, .dates = p.get<std::uint64_t>("dates")});
                  }})
