#include "models/book.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <boost/algorithm/string.hpp>
#include <boost/lexical_cast/try_lexical_convert.hpp>
#include <cmath>
#include <limits>

#include "telescope/error.hpp"

namespace telescope {

Position::Position(const std::string& text) {
  const auto require = [&](bool holds, const char* cause) {
    if (!holds) throw InputError(fmt::format("--position {}: {}", text, cause));
  };
  std::vector<std::string> parts;
  boost::split(parts, text, [](char c) { return c == ':'; });
  require(parts.size() == 4,
          "must be kind:strike:maturity:quantity, as in put:95:0.25:-1 (a comma separates positions, so "
          "write numbers as 1000.5)");
  const std::string kind = boost::to_lower_copy(boost::trim_copy(parts[0]));
  require(kind == "call" || kind == "put", "its kind must be call or put");
  sign = kind == "call" ? 1 : -1;
  const auto reads = [&](std::size_t part, double& number) {
    return boost::conversion::try_lexical_convert(boost::trim_copy(parts[part]), number) &&
           std::abs(number) <= 1e20;
  };
  require(reads(1, strike) && strike >= 0, "its strike must be a number from 0 to 1e20");
  require(reads(2, maturity) && maturity >= 0, "its maturity must be a number of years");
  require(reads(3, quantity), "its quantity must be a number within ±1e20");
}

void Formula::add(const Position& position) {
  constexpr double tiny = 1e-100;  // keeps d finite at maturity, and for a strike of 0
  const double left = position.maturity - time_, strike = position.strike * std::exp(-rate_ * left);
  legs_.push_back({position.sign * position.quantity, strike, std::log(std::max(strike, tiny)),
                   position.sign * std::max(sigma_ * std::sqrt(left), tiny)});
}

Expiry::Expiry(std::vector<Position> positions) : strikes_{0}, slopes_{0}, intercepts_{0} {
  std::ranges::stable_sort(positions, {}, &Position::strike);
  for (const Position& position : positions) {
    if (position.sign > 0) continue;
    slopes_[0] -= position.quantity;
    intercepts_[0] += position.quantity * position.strike;
  }
  // Past its strike a call starts to pay and a put stops, and either adds quantity·(S − K).
  for (const Position& position : positions) {
    if (position.strike > strikes_.back()) {
      strikes_.push_back(position.strike);
      slopes_.push_back(slopes_.back());
      intercepts_.push_back(intercepts_.back());
    }
    slopes_.back() += position.quantity;
    intercepts_.back() -= position.quantity * position.strike;
  }
  strikes_.resize(std::bit_ceil(strikes_.size()), std::numeric_limits<double>::infinity());
}

bool Expiry::is_straight(double low, double high) const {
  for (std::size_t k = 1; k < slopes_.size(); ++k) {
    if (strikes_[k] > low && strikes_[k] < high && slopes_[k] != slopes_[k - 1]) return false;
  }
  return true;
}

}  // namespace telescope
