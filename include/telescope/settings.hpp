#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace telescope {

enum class Command { run, plan, diagnose };
enum class PlanKind { adaptive, frozen };
enum class Method { mlmc, mc, mimc };
enum class Points { philox, sobol };
enum class CostKind { declared, measured };

/// The words for each enumeration's values, in order.
inline std::vector<std::string> words_for(Command /*any*/) { return {"run", "plan", "diagnose"}; }
inline std::vector<std::string> words_for(PlanKind /*any*/) { return {"adaptive", "frozen"}; }
inline std::vector<std::string> words_for(Method /*any*/) { return {"mlmc", "mc", "mimc"}; }
inline std::vector<std::string> words_for(Points /*any*/) { return {"philox", "sobol"}; }
inline std::vector<std::string> words_for(CostKind /*any*/) { return {"declared", "measured"}; }

template <class Enum>
std::string name_of(Enum value) {
  return words_for(value).at(static_cast<std::size_t>(value));
}

template <class Enum>
std::optional<Enum> named(const std::string& word) {
  const std::vector<std::string> words = words_for(Enum{});
  const auto found = std::ranges::find(words, word);
  return found == words.end() ? std::nullopt : std::optional(static_cast<Enum>(found - words.begin()));
}

/// A root-mean-square error wanted of one output.
struct NamedTarget {
  std::string output;
  double eps = 0;

  bool operator==(const NamedTarget&) const = default;
};

/// How to run a model. Each field is the command-line option of the same name.
struct Settings {
  std::optional<double> eps{};
  std::vector<NamedTarget> named_eps{};
  std::optional<double> rel_eps{};
  std::optional<double> budget{};
  std::uint64_t seed = 1;
  PlanKind plan = PlanKind::adaptive;
  Method method = Method::mlmc;
  Points sampler = Points::philox;
  std::vector<std::string> variance_reduction{};  ///< empty: "auto", but "none" for `diagnose`
  std::optional<int> coarsest{};
  std::optional<int> finest{};
  std::optional<int> max_level{};
  bool keep_levels = false;
  CostKind cost = CostKind::declared;
  std::optional<double> safety{};
  double confidence = 0.95;
  std::optional<std::uint64_t> pilot{};
  std::optional<std::uint64_t> pilot_limit{};
  std::optional<std::uint64_t> min_samples{};
  std::optional<std::uint64_t> samples{};  ///< `diagnose` only
  std::optional<int> threads{};
  double unit_seconds = 0.05;
  bool timeline = false;
};

}  // namespace telescope
