// What a formula may call, for plain doubles. lanes.hpp has the same names for vector lanes, so a formula
// written once over `auto` serves both. None of them hides a NaN.
#pragma once

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <numbers>

namespace telescope {

using std::abs;
using std::exp;
using std::fma;
using std::log;
using std::pow;
using std::sqrt;

// By a mask, since a branch on a random value cannot be predicted.
inline double select(bool condition, double yes, double no) {
  const std::uint64_t mask = -static_cast<std::uint64_t>(condition);
  return std::bit_cast<double>((std::bit_cast<std::uint64_t>(yes) & mask) |
                               (std::bit_cast<std::uint64_t>(no) & ~mask));
}
inline bool any(bool condition) { return condition; }
inline double max(double a, double b) { return select(a < b || std::isnan(b), b, a); }
inline double min(double a, double b) { return select(b < a || std::isnan(b), b, a); }
inline double lookup(const double* table, double index) { return table[std::lround(index)]; }
template <std::floating_point Number>
Number square(Number x) {
  return x * x;
}
inline double normal_cdf(double x) { return 0.5 * std::erfc(-x / std::numbers::sqrt2); }

template <class Number>
Number normal_pdf(const Number& x) {
  return exp(-0.5 * x * x) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
}

namespace detail {

// In place, on one aligned pack. Compiled once, in the library, to keep a model's file quick to build.
void exp_pack(double* pack);
void log_pack(double* pack);
void normal_cdf_pack(double* pack);

}  // namespace detail
}  // namespace telescope
