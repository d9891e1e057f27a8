// The baseline for `rate-contract` and `swing` with their default options: scalar plain Monte Carlo of the
// top level, with <random> and no variance reduction. Only the policies, not timed, are Telescope's.
//
//   plain_contracts rate-contract|swing PATHS      prints the mean, its standard error and the seconds
#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>
#include <string>

#include "models/bond_policies.hpp"
#include "models/swing.hpp"

namespace {

using namespace telescope;

void time_paths(long paths, const auto& path) {
  std::mt19937_64 bits(1);
  std::normal_distribution<double> law;
  const auto normal = [&] { return law(bits); };
  const auto start = std::chrono::steady_clock::now();
  double sum = 0, squares = 0;
  for (long n = 0; n < paths; ++n) {
    const double value = path(normal);
    sum += value;
    squares += value * value;
  }
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  const auto count = static_cast<double>(paths);
  std::printf("%.6f %.6f %.3f\n", sum / count, std::sqrt((squares / count - square(sum / count)) / count),
              took.count());
}

void rate_contract(long paths) {
  const ShortRate rate{0.04, 0.04, 0.15, {0.15, 0.012}, {1, 0.01}, -0.3};
  const BondTerms terms{0.04, 1, 10};
  const Dates dates{10, 480};
  const Threshold rule{dates, by_finite_differences(rate, terms, dates, 4, {}).policy};
  const double h = dates.spacing(), across = std::sqrt(1 - square(rate.rho));
  const double u_decay = std::exp(-rate.u.kappa * h), v_decay = std::exp(-rate.v.kappa * h);
  const double u_noise = rate.u.deviation(h), v_noise = rate.v.deviation(h);
  time_paths(paths, [&](const auto& normal) {
    double u = 0, v = 0, discount = 1, coupons = 0;
    for (std::size_t date = 1; date <= dates.count(); ++date) {
      const double z = normal(), before = u + v, earlier_discount = discount;
      u = u * u_decay + u_noise * z;
      v = v * v_decay + v_noise * (rate.rho * z + across * normal());
      discount *= std::exp(-h * (rate.theta + (before + u + v) / 2));
      coupons += terms.coupon * h * (earlier_discount + discount) / 2;
      if (u > rule.at(date, v)) break;
    }
    return face * (coupons + discount);
  });
}

void swing(long paths) {
  const SwingTerms terms{{3, 0.8}, 0, 0, 0, 1, 1, 365, 100};
  const std::vector<double> thresholds = solve_swing(terms, 4, {}).policy;
  const double decay = std::exp(-terms.factor.kappa * terms.step()),
               noise = terms.factor.deviation(terms.step());
  time_paths(paths, [&](const auto& normal) {
    double x = 0, earned = 0;
    for (std::size_t date = 1, left = terms.rights; date <= terms.dates && left > 0; ++date) {
      x = x * decay + noise * normal();
      if (x <= thresholds[terms.row(date) + left - 1]) continue;
      earned += std::exp(x) - terms.strike;
      --left;
    }
    return earned;
  });
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  if (argc != 3) return 2;
  (std::string(argv[1]) == "swing" ? swing : rate_contract)(std::stol(argv[2]));
}
