#include "telescope/stopping/band.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

namespace telescope {
namespace {

constexpr double surveyed_deviations = 4;

/// Sums over the paths in a bin.
struct Bin {
  double count, place, gain, gain_squared;
};
constexpr std::size_t bin_sums = sizeof(Bin) / sizeof(double);

// A step is 1/√dates of the spread, and a bin should be a fraction of a step.
std::size_t bins_for(const Dates& dates) {
  return static_cast<std::size_t>(32 * std::sqrt(static_cast<double>(dates.count()) + 12));
}

/// The run of bins [first, last] where going on loses the most (Kadane).
std::optional<std::pair<std::size_t, std::size_t>> best_run(std::span<const Bin> bins) {
  std::optional<std::pair<std::size_t, std::size_t>> best;
  double best_loss = 0, loss = 0;
  for (std::size_t first = 0, last = 0; last < bins.size(); ++last) {
    if (loss <= 0) first = last, loss = 0;
    loss -= bins[last].gain;
    if (loss > best_loss) best_loss = loss, best = {first, last};
  }
  return best;
}

bool clearly_gains(std::span<const Bin> bins) {
  double gain = 0, squares = 0;
  for (const Bin& bin : bins) gain += bin.gain, squares += bin.gain_squared;
  return gain > 2.5 * std::sqrt(squares);
}

/// A least-squares parabola c0 + c1·u + c2·u².
struct Parabola {
  void add(double u, double weight, double weighted_value, double mean_square = 0) {
    const Eigen::Vector3d basis(1, u, u * u + mean_square);
    gram += weight * basis * basis.transpose();
    values += weighted_value * basis;
  }
  [[nodiscard]] Eigen::Vector3d fit() const {
    return (gram + 1e-9 * gram(0, 0) * Eigen::Matrix3d::Identity()).ldlt().solve(values);
  }

  Eigen::Matrix3d gram = Eigen::Matrix3d::Zero();
  Eigen::Vector3d values = Eigen::Vector3d::Zero();
};

struct Root {
  double place = 0, error = std::numeric_limits<double>::infinity();
};

/// Newton's steps on a parabola fitted under a Gaussian kernel. The gain rises towards `outward`.
Root find_root(std::span<const Bin> bins, double rough, double outward, double step, double bin_width) {
  double near = 0;
  for (const Bin& bin : bins)
    near += std::abs(bin.place - rough * bin.count) < step * bin.count ? bin.count : 0;
  // Bias grows as the width's fourth power, and noise falls as its root.
  const double width = std::max(step * std::min(2 * std::pow(near + 1, -1.0 / 9), 1.5), bin_width);
  Root root{rough};
  for (int pass = 0; pass < 4; ++pass) {
    Parabola gain;
    double squares = 0;
    for (const Bin& bin : bins) {
      const double u = (bin.place / bin.count - root.place) / width;
      if (!(std::abs(u) < 4)) continue;
      const double weight = std::exp(-u * u / 2);
      gain.add(u, weight * bin.count, weight * bin.gain, square(bin_width / width) / 12);
      squares += weight * bin.gain_squared;
    }
    const Eigen::Vector3d fit = gain.fit();
    if (!(outward * fit(1) > 0)) break;
    root.place -= width * std::clamp(fit(0) / fit(1), -0.75, 0.75);
    root.error = width * std::sqrt(squares) / gain.gram(0, 0) / std::abs(fit(1));
  }
  return root;
}

/// The root on a date as its neighbours predict it, along a parabola in √(T − t). That averages their noise;
/// an edge that really jumps is kept, since no root moves by more than three of its own errors.
double smoothed(const std::vector<Root>& roots, std::size_t date) {
  const auto reach = [&](std::size_t at) { return std::sqrt(static_cast<double>(roots.size() - at)); };
  const Root& own = roots[date];
  if (std::isinf(own.error)) return own.place;
  Parabola edge;
  for (std::size_t other = 1; other < roots.size(); ++other) {
    const double u = 4 * (reach(other) / reach(date) - 1);
    if (std::abs(u) > 2.5 || std::isinf(roots[other].error)) continue;
    const double weight = std::exp(-u * u / 2) / square(1 + roots[other].error / own.error);
    edge.add(u, weight, weight * (roots[other].place - own.place));
  }
  const double move = edge.fit()(0);
  return own.place + (std::isnan(move) ? 0 : std::clamp(move, -3 * own.error, 3 * own.error));
}

/// How far in an edge lies for stopping at any time, over √h. The usual shift rests on smooth pasting. Where
/// the payoff turns sharply down within reach there is none, and the edge goes to that corner.
double shift_at(const Band::Terrain& terrain, double t, double edge, double inward, double root_h) {
  const double usual = Band::continuity_shift * terrain.volatility(t, edge);
  double from = -usual, to = 2 * usual;
  const auto paid = [&](double shift) { return terrain.payoff(t, edge + inward * shift * root_h); };
  const auto bend = [&](double a, double b) { return 2 * paid((a + b) / 2) - paid(a) - paid(b); };
  // Halving a stretch quarters a smooth bend, and only halves a corner's.
  const double at_first = bend(from, to);
  if (!(at_first > 1e-9 * std::abs(paid(0)))) return usual;
  constexpr int halvings = 10;
  for (int n = 0; n < halvings; ++n) {
    const double half = (to - from) / 2;
    from = std::max({from, from + half / 2, from + half},
                    [&](double a, double b) { return bend(a, a + half) < bend(b, b + half); });
    to = from + half;
  }
  return bend(from, to) > 16 * std::ldexp(at_first, -2 * halvings) ? (from + to) / 2 : usual;
}

}  // namespace

Band::Band(Dates dates, const Survey& survey)
    : dates(dates),
      from_(survey.centre[0] - surveyed_deviations * survey.scale[0]),
      width_(2 * surveyed_deviations * survey.scale[0]),
      edges_(dates.count() + 1) {}

Band::Band(Dates dates, std::span<const double> low, std::span<const double> high, double volatility)
    : dates(dates) {
  const double shift = continuity_shift * volatility;
  for (std::size_t date = 0; date < low.size(); ++date)
    edges_.push_back({low[date], high[date], shift, shift, volatility});
}

// Near maturity an edge moves as √(T − t), so that is the scale to interpolate on.
Band Band::on(Dates other, double h) const {
  Band band = *this;
  band.dates = other;
  band.edges_.assign(other.count() + 1, {});
  const double shift = std::sqrt(dates.spacing()) - std::sqrt(h);
  const auto known = static_cast<double>(dates.count() - 1);
  for (std::size_t date = 1; date < other.count() && known > 0; ++date) {
    const double from_end = std::min((dates.maturity - other.time(date)) / dates.spacing(), known);
    const double late = std::clamp(std::floor(from_end), 1.0, std::max(known - 1, 1.0));
    const double early = std::min(late + 1, known);
    const Edges& a = edges_[dates.count() - static_cast<std::size_t>(late)];
    const Edges& b = edges_[dates.count() - static_cast<std::size_t>(early)];
    const double share =
        early > late ? (std::sqrt(from_end) - std::sqrt(late)) / (std::sqrt(early) - std::sqrt(late)) : 0;
    const auto between = [&](double x, double y) {
      return std::max(std::abs(x), std::abs(y)) == far ? (share < 0.5 ? x : y) : std::lerp(x, y, share);
    };
    Edges& edges = band.edges_[date] = share < 0.5 ? a : b;
    edges.low = between(a.low + shift * a.low_shift, b.low + shift * b.low_shift);
    edges.high = between(a.high - shift * a.high_shift, b.high - shift * b.high_shift);
  }
  return band;
}

double Band::margin_step(std::size_t date) const {
  return edges_[date].volatility * std::sqrt(dates.spacing()) + 1e-300;
}

void Band::add(const Observations& seen, std::vector<double>& sums) const {
  const std::size_t bins = bins_for(dates);
  sums.resize(dates.count() * bins * bin_sums);
  double* out = &sums[seen.date * bins * bin_sums];
  const double per_width = static_cast<double>(bins) / width_, last = static_cast<double>(bins) - 1;
  for (std::size_t path = 0; path < batch_paths; ++path) {
    const double x = seen.features[path], counts = seen.relevant[path], gain = counts * seen.gain[path];
    const double place = (x - from_) * per_width;
    double* bin = out + bin_sums * static_cast<int>(place > 0 ? std::min(place, last) : 0);
    bin[0] += counts, bin[1] += counts * x, bin[2] += gain, bin[3] += gain * gain;
  }
}

Band Band::refitted(std::span<const double> sums, const Terrain& terrain) const {
  Band band = *this;
  std::vector<Bin> all(bins_for(dates));
  const std::span<const Bin> bins = all;
  const double bin_width = width_ / static_cast<double>(bins.size());
  std::vector<Root> lows(dates.count(), {far}), highs(dates.count(), {-far});
  for (std::size_t date = 1; date < dates.count(); ++date) {
    for (std::size_t i = 0; i < all.size(); ++i) {
      const double* in = &sums[(date * all.size() + i) * bin_sums];
      all[i] = {in[0], in[1], in[2], in[3]};
    }
    Edges& edges = band.edges_[date] = {};
    const auto run = best_run(bins);
    if (!run) continue;
    // An edge with nothing clear beyond it is noise, or the end of the paths.
    const auto find = [&](std::size_t at, double outward, std::span<const Bin> beyond) {
      if (!clearly_gains(beyond)) return Root{outward * far};
      const double rough = from_ + static_cast<double>(at) * bin_width;
      edges.volatility = terrain.volatility(dates.time(date), rough);
      return find_root(bins, rough, outward, edges.volatility * std::sqrt(dates.spacing()), bin_width);
    };
    lows[date] = find(run->first, -1, bins.first(run->first));
    highs[date] = find(run->second + 1, 1, bins.subspan(run->second + 1));
  }
  for (std::size_t date = 1; date < dates.count(); ++date) {
    Edges& edges = band.edges_[date];
    const auto shift = [&](double edge, double inward) {
      return std::abs(edge) == far
                 ? 0
                 : shift_at(terrain, dates.time(date), edge, inward, std::sqrt(dates.spacing()));
    };
    edges.low_shift = shift(edges.low = smoothed(lows, date), 1);
    edges.high_shift = shift(edges.high = smoothed(highs, date), -1);
  }
  return band;
}

}  // namespace telescope
