// The loss on a tranche of a large credit pool, whose density solves dv = −μ v_x dt + ½ v_xx dt − √ρ v_x dM.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "models/catalogue.hpp"
#include "telescope/error.hpp"
#include "telescope/multi_index.hpp"
#include "telescope/path.hpp"

namespace telescope {
namespace {

struct Pool {
  double x0, spread, mu, rho, maturity, attach, detach;
};

/// A bound on the tranche's mean distance from no loss, or from its whole loss. Given the common factor's
/// last value z the density is normal, and the loss falls with z, so the ends of each interval of z bound it.
double usual_distance(const Pool& pool) {
  constexpr double step = 0.25;
  constexpr int intervals = 150;  // on each side of 0; the normal tail then underflows
  const double own = std::sqrt(square(pool.spread) + (1 - pool.rho) * pool.maturity);
  const double width = pool.detach - pool.attach;
  const auto distance = [&](double z) {
    return (pool.x0 + pool.mu * pool.maturity + std::sqrt(pool.rho * pool.maturity) * z) / own;
  };
  double lost = 0, kept = 0;
  for (int n = -intervals; n < intervals; ++n) {
    const double low = n * step, high = low + step, nearer = std::min(std::abs(low), std::abs(high));
    const double chance = normal_cdf(-nearer) - normal_cdf(-nearer - step);
    lost += chance * std::clamp(normal_cdf(-distance(low)) - pool.attach, 0.0, width);
    kept += chance * std::clamp(normal_cdf(distance(high)) - (1 - pool.detach), 0.0, width);
  }
  return std::min(lost, kept);
}

/// Level 0 in each direction. A level has four times the steps or twice the cells, which quarters its error.
struct Coarsest {
  explicit Coarsest(const Pool& pool) {
    const double own = std::sqrt(square(pool.spread) + (1 - pool.rho) * pool.maturity);
    const double whole = std::sqrt(square(pool.spread) + pool.maturity), travel = pool.mu * pool.maturity;
    if (!(std::hypot(whole, travel) < 16 * own)) {
      throw InputError(fmt::format(
          "--spread {} with --rho {}, --mu {} and --maturity {}: the pool moves more than 16 times "
          "its own width, which no coarse grid could follow",
          pool.spread, pool.rho, pool.mu, pool.maturity));
    }
    width = own / 2;
    first_cell = std::floor((pool.x0 + std::min(travel, 0.0) - 6 * whole) / width);
    cells = std::ceil((pool.x0 + std::max(travel, 0.0) + 6 * whole) / width) - first_cell;
    // A step moves the density by no more than half its width.
    steps =
        std::ceil(std::max({4 * pool.rho * pool.maturity / square(own), 2 * std::abs(travel) / own, 2.0}));
  }

  double width = 0, first_cell = 0, cells = 0, steps = 0;  // x = 0 lies between two cells
};

class CreditSpde : public MultiIndexModel {
 public:
  CreditSpde(const Pool& pool, const Coarsest& coarsest)
      : MultiIndexModel({.outputs = {{"loss"}},
                         .pace = {2048, 2048, 1 << 24},
                         .last_level = 9,
                         .weak_order = 2,
                         .usual_order = 1.5,
                         .levels_converge = true,
                         .driven = true},
                        {4, 2}, coarsest.steps * coarsest.cells),
        pool_(pool),
        coarsest_(coarsest),
        usual_distance_(usual_distance(pool)) {}

  [[nodiscard]] std::optional<double> known_variance(Term /*term*/, std::size_t /*output*/) const override {
    return pool_.rho == 0 ? std::optional(0.0) : std::nullopt;
  }

  [[nodiscard]] std::optional<double> rare_event_bound(std::size_t /*output*/, double chance) const override {
    return std::min((pool_.detach - pool_.attach) * chance, usual_distance_);
  }

 private:
  void sample_corner(const Corner& corner, Block& block) const override {
    const auto steps = static_cast<std::uint64_t>(coarsest_.steps);
    const Grid finest(pool_.maturity, steps << 2 * corner.finest[0]);
    const double h = std::ldexp(coarsest_.width, -corner.index[1]),
                 first = std::ldexp(coarsest_.first_cell, corner.index[1]);
    const std::vector<double> start =
        initial_masses(first, static_cast<std::size_t>(coarsest_.cells) << corner.index[1], h);
    const auto in_default =
        static_cast<std::size_t>(std::clamp(-first, 0.0, static_cast<double>(start.size())));
    std::vector<Pack> memory(2 * start.size());
    double* masses = memory.front().lanes.data();

    in_lanes(block, [&]<class Real>(Sample<Real>& random) {
      for (std::size_t j = 0; j < start.size(); ++j) Real(start[j]).store(masses + j * pack_size);
      walk_coarsely(random, finest, std::uint64_t{1} << 2 * (corner.finest[0] - corner.index[0]),
                    [&](const auto& step) {
                      const Real shift = fma(std::sqrt(pool_.rho), step.dw[0], pool_.mu * step.h);
                      advance(masses, start.size(), (1 - pool_.rho) * step.h / (4 * h * h),
                              shift * (0.25 / h));
                    });
      Real loss = 0;
      for (std::size_t j = 0; j < in_default; ++j) loss += Real::load(masses + j * pack_size);
      random.set(min(max(loss - pool_.attach, 0.0), pool_.detach - pool_.attach), 0);
    });
  }

  /// The density against each cell's hat function, which keeps the mean however narrow the density is.
  [[nodiscard]] std::vector<double> initial_masses(double first, std::size_t count, double h) const {
    const double spread = std::max(pool_.spread, 1e-9 * h);
    const auto twice_integrated = [&](double x) {
      return x * normal_cdf(x / spread) + spread * normal_pdf(x / spread);
    };
    std::vector<double> masses(count);
    for (std::size_t j = 0; j < count; ++j) {
      const double x = -std::abs((first + static_cast<double>(j) + 0.5) * h - pool_.x0);
      masses[j] = (twice_integrated(x + h) - 2 * twice_integrated(x) + twice_integrated(x - h)) / h;
    }
    return masses;
  }

  // In Stratonovich's form a step shifts the density by s and diffuses it with variance (1 − ρ)k.
  // Crank–Nicolson with central differences is stable for any s: v′ = 2M⁻¹v − v, where M has the rows (−a −
  // b, 1 + 2a, b − a). As those are constant, M = c (1 − p·below)(1 − q·above), and each factor is one sweep.
  template <class Real>
  static void advance(double* masses, std::size_t count, double a, const Real& b) {
    const Real inverse_c = 2.0 / (1 + 2 * a + sqrt(fma(4.0 * b, b, 1 + 4 * a)));
    const Real p = (a + b) * inverse_c, q = (a - b) * inverse_c, weight = 2.0 * inverse_c;
    double* swept = masses + count * pack_size;
    Real carried = 0;
    for (std::size_t at = 0; at < count * pack_size; at += pack_size)
      (carried = fma(p, carried, Real::load(masses + at))).store(swept + at);
    carried = 0;
    for (std::size_t at = count * pack_size; at > 0;) {
      at -= pack_size;
      carried = fma(q, carried, Real::load(swept + at));
      fma(weight, carried, -Real::load(masses + at)).store(masses + at);
    }
  }

  Pool pool_;
  Coarsest coarsest_;
  double usual_distance_;
};

std::unique_ptr<Model> make_credit_spde(const Parameters& p) {
  const Pool pool{p.number("x0"),       p.number("spread"), p.number("mu"),    p.number("rho"),
                  p.number("maturity"), p.number("attach"), p.number("detach")};
  if (pool.detach <= pool.attach)
    throw InputError(fmt::format("--detach {}: must be above --attach {}", pool.detach, pool.attach));
  return std::make_unique<CreditSpde>(pool, Coarsest(pool));
}

}  // namespace

ModelDefinition credit_spde_model() {
  return {"credit-spde",
          "the loss on a tranche of a credit pool, from a stochastic PDE",
          "--attach 0 --detach 0.03 --method mimc --eps 0.00005",
          {
              {"x0", 5.0, "the firms' mean distance to default", {-1e6, 1e6}},
              {"spread", 1.0, "its standard deviation", {0, 1e6}},
              {"mu", 0.081, "its drift"},
              {"rho", 0.2, "the share of its variance that is common to all firms", {0, 1}},
              {"maturity", 5.0, "years", positive},
              {"attach", 0.0, "the pool's loss at which the tranche's begins", {0, 1}},
              {"detach", 0.03, "and at which it ends", {0, 1}},
          },
          make_credit_spde};
}

}  // namespace telescope
