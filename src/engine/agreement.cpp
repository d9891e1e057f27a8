#include "engine/agreement.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "estimator/levels.hpp"
#include "telescope/error.hpp"

namespace telescope {
namespace {

constexpr std::size_t longest_shown = 200;

Bytes joined(const Facts& facts) {
  Bytes bytes;
  for (const auto& [name, value] : facts) bytes.append(name).append(1, '\0').append(value).append(1, '\0');
  return bytes;
}

Facts split(const Bytes& bytes) {
  std::size_t at = 0;
  const auto next = [&] {
    std::string text = bytes.substr(at, bytes.find('\0', at) - at);
    at = std::min(at + text.size() + 1, bytes.size());
    return text;
  };
  Facts facts;
  while (at < bytes.size()) {
    std::string name = next();
    facts.emplace_back(std::move(name), next());
  }
  return facts;
}

std::string value_of(const Facts& facts, const std::string& name) {
  const auto found = std::ranges::find(facts, name, &Facts::value_type::first);
  return found == facts.end() ? "not given" : found->second;
}

}  // namespace

Facts facts_of(const Model& model) {
  const ModelTraits traits = model.traits();
  std::vector<std::string> outputs;
  outputs.reserve(traits.outputs.size());
  for (const Output& output : traits.outputs) outputs.push_back(output.name + (output.main ? " (main)" : ""));
  std::vector<double> costs;
  for (const Term term : Levels{traits.first_level, traits.last_level}.terms())
    costs.push_back(model.cost(term));
  const Pace& pace = traits.pace;
  return {
      {"the model's outputs", fmt::format("{}", fmt::join(outputs, ", "))},
      {"the model's levels", fmt::format("{} to {}", traits.first_level, traits.last_level)},
      {"the model's costs", fmt::format("{:.9g}", fmt::join(costs, ", "))},
      {"the model's last level", traits.top_is_exact ? "exact" : "not exact"},
      {"the model's weak order", traits.weak_order ? fmt::format("{}", *traits.weak_order) : "not given"},
      {"the model's pace", fmt::format("{{{}, {}, {}}}", pace.leaf, pace.pilot, pace.pilot_limit)},
      {"the model's controls", fmt::format("{}{}", traits.controls, traits.driven ? " and a driver" : "")},
      {"the model's directions", fmt::format("{}", traits.directions)},
      {"the model's training", model.learner() != nullptr ? "needed" : "none"},
  };
}

void require_agreement(Transport& transport, const Facts& facts) {
  if (transport.size() == 1) return;
  Bytes bytes = joined(facts);
  transport.broadcast(bytes);
  together(transport, [&] {
    if (bytes == joined(facts)) return;
    const Facts first = split(bytes);
    for (const Facts* side : {&first, &facts}) {
      for (const auto& [name, value] : *side) {
        const std::string expected = value_of(first, name), own = value_of(facts, name);
        if (own == expected) continue;
        throw InputError(
            fmt::format("the ranks differ in {}: {} on rank 0, and {} on rank {}. Ranks share one job, so "
                        "all must ask for "
                        "the same. If they are meant to differ, {}",
                        name, expected.substr(0, longest_shown), own.substr(0, longest_shown),
                        transport.rank(), separate_jobs));
      }
    }
  });
}

}  // namespace telescope
