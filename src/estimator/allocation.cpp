#include "estimator/allocation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace telescope {
namespace {

double weight(const Share& share) { return std::sqrt(share.variance / share.cost); }

// The λ of N = max(least, λ·weight). `solve(free, fixed)` gives λ with the fixed shares held at their least;
// any free share that then falls short is fixed too, which only lowers λ.
template <class Solve>
double find_scale(std::span<const Share> shares, const Solve& solve) {
  std::vector<Share> free(shares.begin(), shares.end());
  std::vector<Share> fixed;
  while (!free.empty()) {
    const double scale = solve(free, fixed);
    const auto short_ones = std::stable_partition(free.begin(), free.end(), [&](const Share& share) {
      return share.variance > 0 && scale * weight(share) >= share.samples;
    });
    if (short_ones == free.end()) return scale;
    fixed.insert(fixed.end(), short_ones, free.end());
    free.erase(short_ones, free.end());
  }
  return 0;
}

template <class Term>
double sum(std::span<const Share> shares, const Term& term) {
  double total = 0;
  for (const Share& share : shares) total += term(share);
  return total;
}

double sampling_variance(const Share& share) { return share.variance / share.samples; }

}  // namespace

void allocate_by_doubling(std::span<Share> shares, double variance_budget, double budget) {
  const auto double_up = [](Share& share) {
    share.samples *= 2;
    share.variance *= 2 / share.fall;
  };
  for (Share& share : shares) {
    const double least = std::exchange(share.samples, share.seen_at);
    while (share.samples < least) double_up(share);
  }
  budget -= sum(shares, [](const Share& s) { return s.samples * s.price; });
  for (double excess = 0; (excess = sum(shares, sampling_variance) - variance_budget) > 0;) {
    // No more than the excess is of use, which spares a dear doubling at the very end.
    Share* best = nullptr;
    double best_profit = 0;
    for (Share& s : shares) {
      const double profit = std::min(sampling_variance(s) * (1 - 1 / s.fall), excess) / (s.samples * s.cost);
      if (s.samples * s.price <= budget && profit > best_profit) best_profit = profit, best = &s;
    }
    if (best == nullptr) return;
    budget -= best->samples * best->price;
    double_up(*best);
  }
}

void allocate_for_variance(std::span<Share> shares, double variance_budget) {
  if (sum(shares, sampling_variance) <= variance_budget) return;
  const double scale = find_scale(shares, [&](const auto& free, const auto& fixed) {
    return sum(free, [](const Share& s) { return std::sqrt(s.variance * s.cost); }) /
           (variance_budget - sum(fixed, sampling_variance));
  });
  for (Share& share : shares) share.samples = std::max(share.samples, std::ceil(scale * weight(share)));
}

void allocate_for_budget(std::span<Share> shares, double budget) {
  const double scale = find_scale(shares, [&](const auto& free, const auto& fixed) {
    return (budget - sum(fixed, [](const Share& s) { return s.samples * s.price; })) /
           sum(free, [](const Share& s) { return weight(s) * s.price; });
  });
  for (Share& share : shares) share.samples = std::max(share.samples, std::floor(scale * weight(share)));
}

}  // namespace telescope
