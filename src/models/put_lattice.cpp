#include "models/put_lattice.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <tuple>
#include <utility>

#include "telescope/lanes.hpp"
#include "telescope/stopping/band.hpp"

namespace telescope {
namespace {

using Node = std::ptrdiff_t;  // counted from the mean path
constexpr Node pack = pack_size;

/// The cubic through f[−1], f[0], f[1] and f[2].
struct Cubic {
  explicit Cubic(const double* f)
      : c0(f[0]),
        c2((f[-1] + f[1]) / 2 - f[0]),
        c3((f[2] - f[-1]) / 6 - (f[1] - f[0]) / 2),
        c1(f[1] - c0 - c2 - c3) {}

  [[nodiscard]] double at(double u) const { return c0 + u * (c1 + u * (c2 + u * c3)); }
  [[nodiscard]] double slope(double u) const { return c1 + u * (2 * c2 + 3 * u * c3); }
  [[nodiscard]] double bend(double u) const { return 2 * c2 + 6 * u * c3; }

  /// Between 0 and 1, where the sign changes.
  [[nodiscard]] double root() const {
    double u = c0 / (c0 - at(1));
    for (int pass = 0; pass < 2; ++pass) u -= at(u) / slope(u);
    return u >= 0 && u <= 1 ? u : 0.5;
  }

  double c0, c2, c3, c1;
};

/// The put's discounted value on the nodes x = x0 + drift·t + node·spacing, from maturity back.
class PutLattice {
 public:
  PutLattice(const PutTerms& terms, Dates dates, double density)
      : terms_(terms),
        dates_(dates),
        density_(density),
        spacing_(terms.sigma * std::sqrt(dates.spacing()) / density),
        band_(static_cast<Node>(std::ceil(lattice_reach * density))),
        centre_(half_width(dates.count()) + band_),
        value_(2 * centre_),
        held_(value_),
        gain_(value_) {
    for (Node j = -band_; j <= band_; ++j) weights_.push_back(normal_pdf(static_cast<double>(j) / density));
    const double sum = std::accumulate(weights_.begin(), weights_.end(), 0.0);
    for (double& weight : weights_) weight /= sum;
    for (Node j = 0; j < pack; ++j) growth_[j] = std::exp(static_cast<double>(j) * spacing_);
  }

  /// From the value on the next date to that on this one. Returns the stopping interval.
  std::pair<double, double> step_back(std::size_t date) {
    const Node half = half_width(date);
    vectorised([&]<class Real>() {
      for (Node node = -half; node < half; node += pack)
        expect<Real>(&value_[centre_ + node - band_]).store(&held_[centre_ + node]);
      decide<Real>(date, half);
    });
    std::fill_n(&value_[centre_ - half - band_], band_, 0.0);
    std::fill_n(&value_[centre_ + half], band_, 0.0);

    // The gain is concave in the spot, so it is positive on one interval. The rim is not to be believed.
    const Node inner = half - band_;
    const auto gains = [&](Node node) { return gain_[centre_ + node] > 0; };
    Node nearest = 0;
    while (nearest < inner && !gains(nearest) && !gains(-nearest)) ++nearest;
    if (nearest == inner) return {Band::far, -Band::far};
    Node first = gains(-nearest) ? -nearest : nearest, last = first;
    while (first > -inner && gains(first - 1)) --first;
    while (last < inner && gains(last + 1)) ++last;
    return {first > -inner ? edge(date, first - 1) : -Band::far, last < inner ? edge(date, last) : Band::far};
  }

  /// After `step_back(1)`. The first step may be too short for the lattice, so it has a quadrature of its
  /// own.
  [[nodiscard]] double value_at_start() const {
    const double t = dates_.time(1), deviation = density_ * std::sqrt(t / dates_.spacing());
    const double per_deviation = 16 * density_, cash = terms_.strike * std::exp(-terms_.rate * t);
    const auto points = static_cast<Node>(lattice_reach * per_deviation);
    double sum = 0, weights = 0;
    for (Node point = -points; point <= points; ++point) {
      const double z = static_cast<double>(point) / per_deviation, below = std::floor(z * deviation);
      const double held = Cubic(&held_[centre_ + static_cast<Node>(below)]).at(z * deviation - below);
      const double weight = normal_pdf(z);
      sum += weight * std::max(held, -cash * std::expm1(place(1, z * deviation)));
      weights += weight;
    }
    return sum / weights;
  }

 private:
  // Early dates keep a third of the width, to show a boundary that paths reach only later.
  [[nodiscard]] Node half_width(std::size_t date) const {
    const double steps = std::max(static_cast<double>(date), static_cast<double>(dates_.count()) / 9);
    const Node nodes = static_cast<Node>(lattice_reach * density_ * std::sqrt(steps)) + band_ + 3;
    return (nodes + pack / 2 - 1) / (pack / 2) * (pack / 2);
  }

  [[nodiscard]] double place(std::size_t date, double node) const {
    return terms_.x0 + terms_.drift() * dates_.time(date) + node * spacing_;
  }

  template <class Real>
  [[nodiscard]] Real expect(const double* values) const {
    Real sum = 0;
    for (const double weight : weights_) sum = fma(weight, Real::load(values++), sum);
    return sum;
  }

  template <class Real>
  void decide(std::size_t date, Node half) {
    const double cash = terms_.strike * std::exp(-terms_.rate * dates_.time(date)), mean = place(date, 0);
    for (Node node = -half; node < half; node += pack) {
      // Far out of the money only the sign matters, and e^x might overflow.
      const double asset = cash * std::exp(std::min(mean + static_cast<double>(node) * spacing_, 10.0));
      const Real paid = fma(-asset, Real::load(growth_.data()), cash);
      const Real held = Real::load(&held_[centre_ + node]);
      (paid - held).store(&gain_[centre_ + node]);
      select(paid > held, paid, held).store(&value_[centre_ + node]);
    }
  }

  /// Where the gain changes sign, just above this node. The value has a kink there, so the two nodes around
  /// it get the Euler–Maclaurin terms that the trapezoidal rule would miss.
  double edge(std::size_t date, Node below) {
    const Cubic gain(&gain_[centre_ + below]);
    const double u = gain.root(), sign = gain.c0 > 0 ? -1 : 1, a = 1 - u;
    const double bernoulli2 = a * a - a + 1.0 / 6, bernoulli3 = a * (a - 0.5) * (a - 1);
    const double mass = sign * (bernoulli2 / 2 * gain.slope(u) + bernoulli3 / 6 * gain.bend(u));
    const double tilt = sign * bernoulli3 / 3 * gain.slope(u);
    value_[centre_ + below] += a * mass - tilt;
    value_[centre_ + below + 1] += u * mass + tilt;
    return place(date, static_cast<double>(below) + u);
  }

  const PutTerms& terms_;
  Dates dates_;
  double density_, spacing_;
  Node band_, centre_;
  std::vector<double> value_, held_, gain_, weights_;
  std::array<double, pack_size> growth_{};
};

}  // namespace

// For every θ > 0, (1 − e^x)⁺ ≤ c e^(−θx) with c = θ^θ/(1 + θ)^(1+θ). And e^(−rt − θx − ψt) is a martingale,
// with ψ = σ²θ²/2 − drift·θ − r.
double PutTerms::bound(double from, double to) const {
  constexpr int per_doubling = 8, least = -20, most = 40;  // powers of two for θ
  const auto exponent = [&](double theta) {
    const double psi = square(sigma * theta) / 2 - drift() * theta - rate;
    const double log_c = -theta * std::log1p(1 / theta) - std::log1p(theta);
    return log_c - theta * x0 + psi * (psi < 0 ? from : to);
  };
  // In the money, one θ touches the payoff at the spot.
  double lowest = exponent(x0 < 0 ? std::max(1 / std::expm1(-x0), 1e-100) : 1);
  for (int n = least * per_doubling; n <= most * per_doubling; ++n)
    lowest = std::min(lowest, exponent(std::exp2(static_cast<double>(n) / per_doubling)));
  return strike * std::exp(lowest);
}

PutSolution solve_put(const PutTerms& terms, Dates dates, double density) {
  PutLattice lattice(terms, dates, density);
  PutSolution solution{std::vector(dates.count() + 1, Band::far), std::vector(dates.count() + 1, -Band::far)};
  for (std::size_t date = dates.count(); date > 0; --date)
    std::tie(solution.low[date], solution.high[date]) = lattice.step_back(date);
  solution.value = lattice.value_at_start();
  return solution;
}

double lattice_cost(Dates dates, double density) {
  constexpr double products_per_step = 8;
  const auto count = static_cast<double>(dates.count());
  return count * std::sqrt(count) * square(2 * lattice_reach * density) / products_per_step;
}

}  // namespace telescope
