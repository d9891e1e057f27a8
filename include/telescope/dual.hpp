// Forward differentiation: a formula written over `auto` gives its derivatives when it is called on a Dual.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <numbers>
#include <type_traits>

#include "telescope/math.hpp"

namespace telescope {

template <class Real, std::size_t N>
struct Dual {
  Dual() = default;
  template <std::convertible_to<Real> Constant>
  Dual(const Constant& constant) : value(constant) {  // NOLINT(*-explicit-*)
    slope.fill(0);
  }

  /// The input with respect to which slope `k` is taken.
  static Dual input(const Real& at, std::size_t k) {
    Dual x = at;
    x.slope[k] = 1;
    return x;
  }

  /// The number whose slope k is `slope_of(k)`.
  static Dual with(const Real& value, const auto& slope_of) {
    Dual x;  // NOLINT(*-member-init)
    x.value = value;
#pragma GCC unroll 4
    for (std::size_t k = 0; k < N; ++k) x.slope[k] = slope_of(k);
    return x;
  }
  /// f of this, given f and f′ there.
  [[nodiscard]] Dual chain(const Real& f, const Real& derivative) const {
    return with(f, [&](std::size_t k) { return derivative * slope[k]; });
  }
  /// These slopes with another value.
  [[nodiscard]] Dual valued(const Real& other) const {
    return with(other, [&](std::size_t k) { return slope[k]; });
  }

  Real value;
  std::array<Real, N> slope;
};

template <class Type>
inline constexpr bool is_dual = false;
template <class Real, std::size_t N>
inline constexpr bool is_dual<Dual<Real, N>> = true;

template <class... Types>
concept AnyDual = (is_dual<Types> || ...);
template <class Type>
concept IsDual = is_dual<Type>;

template <class Type>
const auto& value_of(const Type& x) {
  if constexpr (is_dual<Type>) {
    return x.value;
  } else {
    return x;
  }
}

auto operator-(const IsDual auto& a) { return a.chain(-a.value, -1); }

template <class A, class B>
requires AnyDual<A, B>
auto operator+(const A& a, const B& b) {
  if constexpr (!is_dual<A>) {
    return b + a;
  } else if constexpr (!is_dual<B>) {
    return a.valued(a.value + b);
  } else {
    return A::with(a.value + b.value, [&](std::size_t k) { return a.slope[k] + b.slope[k]; });
  }
}

template <class A, class B>
requires AnyDual<A, B>
auto operator*(const A& a, const B& b) {
  if constexpr (!is_dual<A>) {
    return b * a;
  } else if constexpr (!is_dual<B>) {
    return a.chain(a.value * b, b);
  } else {
    return A::with(a.value * b.value,
                   [&](std::size_t k) { return fma(a.slope[k], b.value, a.value * b.slope[k]); });
  }
}

template <class A, class B>
requires AnyDual<A, B>
auto operator/(const A& a, const B& b) {
  const auto quotient = value_of(a) / value_of(b);
  const auto inverse = 1.0 / value_of(b);
  return ((a + b * -quotient) * inverse).valued(quotient);  // the slopes are (a′ − q b′)/b
}

template <class A, class B, class C>
requires AnyDual<A, B, C>
auto fma(const A& a, const B& b, const C& c) {
  return (a * b + c).valued(fma(value_of(a), value_of(b), value_of(c)));
}

template <class Condition, class A, class B>
requires AnyDual<A, B>
auto select(const Condition& condition, const A& a, const B& b) {
  using Result = std::conditional_t<is_dual<A>, A, B>;
  const Result yes = a, no = b;
  return Result::with(select(condition, yes.value, no.value),
                      [&](std::size_t k) { return select(condition, yes.slope[k], no.slope[k]); });
}

// clang-format off
template <class A, class B> requires AnyDual<A, B> auto operator-(const A& a, const B& b) { return a + -b; }
template <class A, class B> requires AnyDual<A, B> auto operator<(const A& a, const B& b) { return value_of(a) < value_of(b); }
template <class A, class B> requires AnyDual<A, B> auto operator<=(const A& a, const B& b) { return value_of(a) <= value_of(b); }
template <class A, class B> requires AnyDual<A, B> auto operator>(const A& a, const B& b) { return b < a; }
template <class A, class B> requires AnyDual<A, B> auto operator>=(const A& a, const B& b) { return b <= a; }
template <class A, class B> requires AnyDual<A, B> auto max(const A& a, const B& b) { return select(a < b, b, a).valued(max(value_of(a), value_of(b))); }
template <class A, class B> requires AnyDual<A, B> auto min(const A& a, const B& b) { return select(b < a, b, a).valued(min(value_of(a), value_of(b))); }
template <IsDual A> A& operator+=(A& a, const auto& b) { return a = a + b; }
template <IsDual A> A& operator-=(A& a, const auto& b) { return a = a - b; }
template <IsDual A> A& operator*=(A& a, const auto& b) { return a = a * b; }
template <IsDual A> A& operator/=(A& a, const auto& b) { return a = a / b; }
// clang-format on

auto abs(const IsDual auto& x) { return select(x < 0.0, -x, x); }
auto log(const IsDual auto& x) { return x.chain(log(x.value), 1.0 / x.value); }

auto exp(const IsDual auto& x) {
  const auto y = exp(x.value);
  return x.chain(y, y);
}

// The slopes of roots are taken as 0 at 0, where a diffusion such as √max(x, 0) has come to rest.
auto sqrt(const IsDual auto& x) {
  const auto y = sqrt(x.value);
  return x.chain(y, select(y == 0.0, 0.0, 0.5 / y));
}

auto pow(const IsDual auto& x, double power) {
  const auto y = pow(x.value, power);
  return x.chain(y, select(x.value == 0.0, power == 1 ? 1.0 : 0.0, power * y / x.value));
}

auto normal_cdf(const IsDual auto& x) { return x.chain(normal_cdf(x.value), normal_pdf(x.value)); }

}  // namespace telescope
