#include "models/short_rate.hpp"

#include <algorithm>
#include <boost/math/special_functions/legendre.hpp>

namespace telescope {
namespace {

// The closed forms divide by κ². With long doubles they still hold here, where reversion no longer matters.
long double reversion(const Factor& factor) { return std::max(factor.kappa, 1e-7); }

struct Node {
  double place, weight;
};

/// Gauss–Legendre on [0, 1].
std::vector<Node> quadrature(int count) {
  std::vector<Node> nodes;
  for (const double x : boost::math::legendre_p_zeros<double>(count)) {
    const double weight = 1 / ((1 - x * x) * square(boost::math::legendre_p_prime(count, x)));
    nodes.push_back({(1 + x) / 2, weight});
    if (x > 0) nodes.push_back({(1 - x) / 2, weight});
  }
  return nodes;
}

/// A payment's value, discounted to the start, is weight·exp(log discount + exposures·(u, v)).
using Payment = std::array<double, 3>;

std::vector<Payment> payments_after(double t, const ShortRate& rate, const BondTerms& terms,
                                    const std::vector<Node>& nodes) {
  const double left = terms.maturity - t;
  const auto payment = [&](double amount, double wait) -> Payment {
    return {amount * rate.mean_discount(t + wait) * std::exp(rate.integral_variance(wait) / 2),
            -static_cast<double>(decayed_time(rate.u.kappa, wait)),
            -static_cast<double>(decayed_time(rate.v.kappa, wait))};
  };
  std::vector<Payment> all{payment(face, left)};
  for (const auto& [place, weight] : nodes)
    all.push_back(payment(face * terms.coupon * left * weight, place * left));
  return all;
}

/// With both factors this many deviations up.
double bond_value(const ShortRate& rate, const BondTerms& terms, const std::vector<Node>& nodes,
                  double deviations) {
  double sum = 0;
  for (const auto& [weight, on_u, on_v] : payments_after(0, rate, terms, nodes)) {
    sum += weight * std::exp(deviations * (on_u * rate.u.deviation(terms.maturity) +
                                           on_v * rate.v.deviation(terms.maturity)));
  }
  return sum;
}

}  // namespace

double ShortRate::mean_discount(double t) const {
  return std::exp(-theta * t - (r0 - theta) * static_cast<double>(decayed_time(kappa, t)));
}

double ShortRate::integral_variance(double t) const {
  const auto part = [&](const Factor& a, const Factor& b) {
    const long double k = reversion(a), l = reversion(b);
    return a.sigma * b.sigma == 0
               ? 0
               : a.sigma * b.sigma / (k * l) *
                     (t - decayed_time(k, t) - decayed_time(l, t) + decayed_time(k + l, t));
  };
  return static_cast<double>(part(u, u) + 2 * rho * part(u, v) + part(v, v));
}

Transition::Transition(const ShortRate& rate, double h, double angle) : h(h) {
  const auto covariance = [&](const Factor& a, const Factor& b) {
    return static_cast<double>(a.sigma * b.sigma * decayed_time(a.kappa + b.kappa, h));
  };
  // Of a's end with b's integral, for perfect correlation.
  const auto with_integral = [&](const Factor& a, const Factor& b) {
    const long double k = reversion(a), l = reversion(b);
    return static_cast<double>(a.sigma * b.sigma * (decayed_time(k, h) - decayed_time(k + l, h)) / l);
  };
  const auto over = [](double x, double pivot) { return pivot > 0 ? x / pivot : 0; };
  const auto& [u, v] = std::pair(rate.u, rate.v);

  // The Cholesky factor of the covariance of (u, v, −∫).
  const double uu = std::sqrt(covariance(u, u)), vu = over(rate.rho * covariance(u, v), uu);
  const double rest = covariance(v, v) - vu * vu, vv = rest > 1e-12 * vu * vu ? std::sqrt(rest) : 0;
  const double iu = over(-with_integral(u, u) - rate.rho * with_integral(u, v), uu);
  const double iv = over(-with_integral(v, v) - rate.rho * with_integral(v, u) - iu * vu, vv);
  convexity = (rate.integral_variance(h) - iu * iu - iv * iv) / 2;

  const double c = std::cos(angle) / std::sqrt(h), s = std::sin(angle) / std::sqrt(h);
  const auto turned = [&](double own, double other) {
    return std::array{c * own + s * other, c * other - s * own};
  };
  noise = {turned(uu, 0), turned(vu, vv), turned(iu, iv)};
  decay = {std::exp(-u.kappa * h), std::exp(-v.kappa * h)};
  exposure = {-static_cast<double>(decayed_time(u.kappa, h)), -static_cast<double>(decayed_time(v.kappa, h))};
}

BondPut::BondPut(const ShortRate& rate, const BondTerms& terms, Dates dates, double angle, double tolerance)
    : rate(rate),
      factors(rate.v.sigma > 0 ? 2 : 1),
      angle_(angle),
      dates_per_year_(1 / dates.spacing()),
      first_row_(static_cast<double>(dates.count()) - terms.maturity * dates_per_year_),
      usual_(rate, dates.spacing(), angle),
      first_(rate, dates.time(1), angle) {
  constexpr int most_nodes = 48;
  const std::vector<Node> exact = quadrature(most_nodes);
  straight_bond_ = bond_value(rate, terms, exact, 0);
  const std::array<double, 2> stressed{bond_value(rate, terms, exact, -1), bond_value(rate, terms, exact, 2)};
  std::vector<Node> nodes;
  for (int count = 1; count <= most_nodes; ++count) {
    nodes = quadrature(count);
    if (std::abs(bond_value(rate, terms, nodes, -1) - stressed[0]) +
            std::abs(bond_value(rate, terms, nodes, 2) - stressed[1]) <
        tolerance) {
      break;
    }
  }

  columns_.resize(4 + 3 * nodes.size());
  for (std::size_t date = 0; date <= dates.count(); ++date) {
    auto column = columns_.begin();
    column++->push_back(face * rate.mean_discount(dates.time(date)));
    for (const auto& [weight, on_u, on_v] : payments_after(dates.time(date), rate, terms, nodes)) {
      for (const double cell : {-weight, on_u, on_v}) column++->push_back(cell);
    }
  }
  value_cost = static_cast<double>((1 + nodes.size()) * (2 + factors)) / 2;
}

}  // namespace telescope
