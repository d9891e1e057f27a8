// A model from a drift, a diffusion and a payoff, with 2^l steps on level l.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "telescope/bridge.hpp"
#include "telescope/correlation.hpp"
#include "telescope/detail/arrays.hpp"
#include "telescope/dual.hpp"
#include "telescope/model.hpp"
#include "telescope/options.hpp"
#include "telescope/path.hpp"

namespace telescope {

enum class Scheme {
  euler,
  milstein,             ///< without Lévy areas: β = 2 for one factor or commuting noise, else 1
  antithetic_milstein,  ///< Giles and Szpruch: also runs the fine path with each two steps swapped; β > 1
};

/// Derive from this, and add
///   start            a double, or a std::array of them
///   drift(x, t)      like x
///   diffusion(x, t)  like x, for a Brownian motion each; or an array of rows, with a column for each motion
///   payoff(x)        a number, or an array with one for each output
/// and for a knock-out on the first component, `down_and_out` or `up_and_out`.
struct Sde {
  double maturity = 1;
  Scheme scheme = Scheme::antithetic_milstein;  ///< with one factor, that is plain Milstein
  Matrix correlation{};                         ///< of the Brownian motions; by default none
  std::vector<Output> outputs{{"value"}};
  int first_level = 0;  ///< raised by itself where the drift at the start would make long steps blow up
  /// The times at which the drift or the diffusion jumps. Level l takes 2^l steps from each to the next.
  std::vector<double> change_times{};
  std::optional<double> weak_order{};  ///< as in ModelTraits
  bool exact_steps = false;            ///< a step of any length is exact, so the first level has no bias
};

namespace detail {

template <std::size_t N>
void unrolled(const auto& body) {
  [&]<std::size_t... I>(std::index_sequence<I...>) { (body(I), ...); }
  (std::make_index_sequence<N>());
}

}  // namespace detail

template <class Equation>
class SdeModel : public Model {
  static constexpr bool one_component = !detail::Array<decltype(Equation::start)>;
  static constexpr std::size_t size = detail::length<decltype(Equation::start)>;
  static constexpr bool knocks_down = requires(Equation e) { e.down_and_out; };
  static constexpr bool knocks_up = requires(Equation e) { e.up_and_out; };
  static_assert(!(knocks_down && knocks_up), "an SDE may have one barrier");

  template <class Number>
  using State = std::array<Number, size>;
  static const auto& argument(const auto& x) {
    if constexpr (one_component) {
      return x[0];
    } else {
      return x;
    }
  }
  template <class Number>
  static auto diffusion(const Equation& equation, const State<Number>& x, double t) {
    return detail::as_array<Number>(equation.diffusion(argument(x), t));
  }

  using Row = typename decltype(diffusion(std::declval<Equation>(), State<double>(), 0))::value_type;
  static constexpr bool diagonal = !detail::Array<Row>;
  static constexpr std::size_t factors = diagonal ? size : detail::length<Row>;

  /// Calls `body(j, b_ij)` for the entries of row i that are not zero by their form.
  static void each_entry(const auto& b, std::size_t i, const auto& body) {
    if constexpr (diagonal) {
      body(i, b[i]);
    } else {
      detail::unrolled<factors>([&](std::size_t j) { body(j, b[i][j]); });
    }
  }

 public:
  explicit SdeModel(Equation equation = {}) : equation_(std::move(equation)) {
    const Matrix root = correlation_root(equation_.correlation, factors);
    for (std::size_t j = 0; j < factors; ++j) {
      for (std::size_t k = 0; k < factors; ++k) {
        root_[j][k] = root[j][k];
        rho_[j][k] = equation_.correlation.empty() ? root[j][k] : equation_.correlation[j][k];
      }
    }
    require_in_range("maturity", equation_.maturity, non_negative);
    for (const double time : equation_.change_times) {
      require_in_range("change_times", time, non_negative);
      if (time > 0 && time < equation_.maturity) ends_.push_back(time);
    }
    ends_.push_back(equation_.maturity);
    std::ranges::sort(ends_);
    ends_.erase(std::unique(ends_.begin(), ends_.end()), ends_.end());
    // A step of h multiplies a deviation by 1 − κh.
    double pull = 0;
    for (const Grid& piece : pieces(Term::alone(0)))
      pull = std::max(pull, reversion(piece.start, piece.h) * piece.h);
    if (pull > 2)
      equation_.first_level =
          std::max(equation_.first_level, static_cast<int>(std::min(std::ceil(std::log2(pull)), 20.0)));
  }
  explicit SdeModel(const Parameters& parameters) : SdeModel(Equation(parameters)) {}

  [[nodiscard]] ModelTraits traits() const override {
    return {.outputs = equation_.outputs,
            .pace = vector_samples,
            .first_level = equation_.first_level,
            .last_level = equation_.exact_steps ? equation_.first_level : 26,
            .top_is_exact = equation_.exact_steps,
            .weak_order = equation_.weak_order,
            .driven = true};
  }

  [[nodiscard]] double cost(Term term) const override {
    return static_cast<double>(ends_.size()) * Model::cost(term);
  }

  void sample(Block& block) const override {
    const std::vector<Grid> grids = pieces(block.term());
    if (equation_.scheme == Scheme::euler)
      return in_lanes(block, [&](auto& sample) { simulate<false>(sample, grids); });
    in_lanes(block, [&](auto& sample) { simulate<true>(sample, grids); });
  }

 private:
  template <class Real>
  using Increments = std::array<Real, factors>;

  template <class Real>
  struct Path {
    State<Real> x;
    Survival<Real> survival;
  };

  // The coefficients are read just after each change, so that `t > change` and `t >= change` mean the same.
  [[nodiscard]] std::vector<Grid> pieces(Term term) const {
    constexpr double just_after = 1e-12;  // of the maturity
    std::vector<Grid> grids;
    double from = 0;
    for (const double to : ends_) {
      grids.push_back(Grid::piece(equation_.maturity, term, from, to));
      if (from > 0) grids.back().start += std::min(just_after * equation_.maturity, grids.back().h / 2);
      from = to;
    }
    return grids;
  }

  /// The greatest κ = −Δa_i/Δx_i near the start, over a part of the way that a path moves, at a few times.
  [[nodiscard]] double reversion(double from, double length) const {
    double most = 0;
    vectorised([&]<class Real>() {
      for (std::size_t n = 0; n < 3 * size; ++n) {
        const std::size_t i = n % size, quarters = n / size;
        const double t = from + 0.25 * static_cast<double>(quarters) * length;
        State<Real> x = starting_path<Real>().x;
        const auto drift = [&] { return Real(detail::as_array<Real>(equation_.drift(argument(x), t))[i]); };
        Real reach = 0.01 * (abs(x[i]) + abs(drift()) * equation_.maturity);
        each_entry(diffusion(equation_, x, t), i, [&](std::size_t /*j*/, const auto& entry) {
          reach += 0.25 * std::sqrt(equation_.maturity) * abs(Real(entry));
        });
        // Not from the start itself, where a drift may jump.
        x[i] += reach;
        const Real near = drift();
        x[i] += reach;
        most = std::fmax(most, lanes_of((near - drift()) / reach)[0]);
      }
    });
    return most;
  }

  template <class Real>
  Increments<Real> correlated(const Increments<Real>& dw) const {
    Increments<Real> db = dw;
    detail::unrolled<factors>([&](std::size_t j) {
      if (j == 0) return;
      db[j] = root_[j][j] * dw[j];
      detail::unrolled<factors>([&](std::size_t k) {
        if (k < j) db[j] = fma(root_[j][k], dw[k], db[j]);
      });
    });
    return db;
  }

  /// Σ_j b_ij·by(j)
  template <class Real>
  static Real row_times(const auto& b, std::size_t i, const auto& by) {
    Real sum;
    each_entry(b, i, [&](std::size_t j, const auto& entry) {
      sum = diagonal || j == 0 ? Real(value_of(entry) * by(j))
                               : Real(fma(Real(value_of(entry)), Real(by(j)), sum));
    });
    return sum;
  }

  // x_i += a_i h + v_i + ½ Σ_jl ∂_l b_ij (v_l dB_j − h Σ_k b_lk ρ_kj), with v = b dB.
  // For a coarse step, `swing` is the first half's increment less the second's.
  template <bool Milstein, class Real>
  void advance(Path<Real>& path, double t, double h, const Increments<Real>& dw,
               const Increments<Real>* swing = nullptr) const {
    using Number = std::conditional_t<Milstein, Dual<Real, size>, Real>;
    State<Number> at;
    detail::unrolled<size>([&](std::size_t i) {
      at[i] = path.x[i];
      if constexpr (Milstein) at[i].slope[i] = 1;
    });
    const auto a = detail::as_array<Real>(equation_.drift(argument(path.x), t));
    const auto b = diffusion(equation_, at, t);
    const Increments<Real> db = correlated(dw);
    const Real from = path.x[0];

    State<Real> v;
    detail::unrolled<size>([&](std::size_t i) {
      v[i] = row_times<Real>(b, i, [&](std::size_t j) { return db[j]; });
      path.x[i] = fma(Real(a[i]), h, path.x[i]) + v[i];
    });
    if constexpr (Milstein) {
      detail::unrolled<size>([&](std::size_t i) {
        each_entry(b, i, [&](std::size_t j, const Number& entry) {
          detail::unrolled<size>([&](std::size_t l) {
            const Real less_mean = row_times<Real>(b, l, [&](std::size_t k) { return -h * rho_[k][j]; });
            path.x[i] = fma(0.5 * entry.slope[l], fma(v[l], db[j], less_mean), path.x[i]);
          });
        });
      });
    }

    if constexpr (knocks_down || knocks_up) watch_barrier<Milstein>(path, from, b, h, swing);
  }

  // The bridge is in (x − B)/s, where s is the volatility halfway to the barrier B over that at `from`. In x
  // itself, the change of volatility within a step would carry most of the corrections' variance.
  template <bool Milstein, class Real>
  void watch_barrier(Path<Real>& path, const Real& from, const auto& b, double h,
                     const Increments<Real>* swing) const {
    const auto covariance = [&](std::size_t j) {
      return row_times<Real>(b, 0, [&](std::size_t k) { return rho_[k][j]; });
    };
    const Real rate = row_times<Real>(b, 0, covariance), variance = (swing == nullptr ? h : h / 2) * rate;
    Real start = from - barrier(), end = path.x[0] - barrier();
    if constexpr (Milstein) {
      Real rise = 0;  // half the slope of `rate`
      each_entry(b, 0, [&](std::size_t j, const auto& entry) { rise += entry.slope[0] * covariance(j); });
      // Long Milstein steps cannot reach a distant barrier. They keep the plain bridge, which overstates the
      // chance instead, so that coarse levels never agree on missing it.
      const Real slope = select(rise * rise * (4 * h) < rate, rise / rate, 0.0), back = 1.0 - slope * start;
      // The limits are for a barrier too far away for the slope to say anything.
      const auto scaled = [&](const Real& distance) {
        return distance / min(max(fma(0.5 * slope, distance, back), 0.25), 4.0);
      };
      start = scaled(start);
      end = scaled(end);
    }
    if (swing != nullptr) {
      const Increments<Real> turn = correlated(*swing);
      const Real middle =
          bridge_midpoint(start, end, row_times<Real>(b, 0, [&](std::size_t j) { return turn[j]; }));
      path.survival.move(start, middle, variance);
      start = middle;
    }
    path.survival.move(start, end, variance);
  }

  [[nodiscard]] double barrier() const {
    if constexpr (knocks_down) {
      return equation_.down_and_out;
    } else if constexpr (knocks_up) {
      return equation_.up_and_out;
    } else {
      return 0;
    }
  }

  template <class Real>
  Path<Real> starting_path() const {
    State<Real> x;
    detail::unrolled<size>([&](std::size_t i) { x[i] = detail::as_array<double>(equation_.start)[i]; });
    return {x, Survival<Real>(knocks_up ? barrier() - x[0] : x[0] - barrier())};
  }

  // A path that was knocked out pays nothing, whatever became of it afterwards.
  template <class Real>
  auto payoffs(const Path<Real>& path) const {
    auto values = detail::as_array<Real>(equation_.payoff(argument(path.x)));
    if constexpr (knocks_down || knocks_up) {
      for (Real& value : values)
        value = select(path.survival.chance() == 0.0, 0.0, value * path.survival.chance());
    }
    return values;
  }

  template <bool Milstein, class Real>
  void simulate(Sample<Real>& sample, std::span<const Grid> grids) const {
    const bool swaps = Milstein && factors > 1 && equation_.scheme == Scheme::antithetic_milstein;
    Path<Real> fine = starting_path<Real>(), coarse = fine, swapped = fine;
    walk_pieces<factors>(
        sample, grids, [&](const auto& step) { advance<Milstein>(fine, step.t, step.h, step.dw); },
        [&](const auto& whole, const auto& first, const auto& second) {
          Increments<Real> swing;
          detail::unrolled<factors>([&](std::size_t j) { swing[j] = first.dw[j] - second.dw[j]; });
          advance<Milstein>(coarse, whole.t, whole.h, whole.dw, &swing);
          for (int half = 0; swaps && half < 2; ++half) {
            advance<Milstein>(swapped, half == 0 ? first.t : second.t, first.h,
                              half == 0 ? second.dw : first.dw);
          }
        });

    auto on_fine = payoffs(fine);
    const auto on_coarse = sample.coupled() ? payoffs(coarse) : on_fine;
    if (swaps && sample.coupled()) {
      const auto on_swapped = payoffs(swapped);
      for (std::size_t k = 0; k < on_fine.size(); ++k) on_fine[k] = 0.5 * (on_fine[k] + on_swapped[k]);
    }
    for (std::size_t k = 0; k < on_fine.size(); ++k) sample.set(k, on_fine[k], on_coarse[k]);
  }

  Equation equation_;
  std::vector<double> ends_;  // of the pieces between changes
  std::array<std::array<double, factors>, factors> root_{}, rho_{};
};

}  // namespace telescope
