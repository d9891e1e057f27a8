#include "options/engine_options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <type_traits>

#include "options/values.hpp"
#include "telescope/error.hpp"

namespace telescope {
namespace {

using Count = std::uint64_t;

// The estimator checks the values, for programs too. This only keeps them within an int.
constexpr Range small{.high = 1'000'000};

template <class Field>
void assign(const Value& value, Field& field) {
  if constexpr (std::is_enum_v<Field>) {
    field = named<Field>(std::get<std::string>(value)).value();
  } else if constexpr (std::is_same_v<Field, int>) {
    field = static_cast<Field>(std::get<Count>(value));
  } else {
    field = std::get<Field>(value);
  }
}

template <class Field>
void assign(const Value& value, std::optional<Field>& field) {
  assign(value, field.emplace());
}

void read_eps(const std::vector<std::string>& texts, Settings& settings) {
  settings.eps.reset();
  settings.named_eps.clear();
  for (const std::string& text : texts) {
    const std::size_t sign = text.rfind('=');
    const bool is_named = sign != std::string::npos;
    const std::string name = is_named ? boost::trim_copy(text.substr(0, sign)) : "";
    if (is_named ? std::ranges::count(settings.named_eps, name, &NamedTarget::output) > 0
                 : settings.eps.has_value()) {
      throw InputError(
          fmt::format("--eps {}: a second target for the same output (write decimals with a point)",
                      format_value(texts)));
    }
    const double eps = parse_number("eps", boost::trim_copy(text.substr(is_named ? sign + 1 : 0)));
    is_named ? void(settings.named_eps.push_back({name, eps})) : void(settings.eps = eps);
  }
}

}  // namespace

std::vector<Option> engine_options(Command command) {
  const Settings defaults;
  std::vector<Option> options;
  if (command == Command::diagnose) {
    options = {
        without_default<Count>("samples", "samples on each level (default: by the model's pace)"),
        without_default<Count>("coarsest", "the first level", small),
        without_default<Count>("finest", "the last level (default: five above the first)", small),
    };
  } else {
    options = {
        without_default<std::vector<std::string>>(
            "eps", "root-mean-square error wanted: E, or NAME=E for one output"),
        without_default<double>("rel-eps", "the same, as a fraction of the estimate"),
        without_default<double>("budget", "most cost to spend, in the model's units"),
        choice("plan", words_for(defaults.plan), "re-plan as samples arrive, or fix the plan from a pilot"),
        without_default<Count>("coarsest", "fix the first level", small),
        without_default<Count>("finest", "fix the last level", small),
        without_default<Count>("max-level", "cap the last level", small),
        {"keep-levels", false, "keep every level, even those that do not pay"},
        choice("cost", words_for(defaults.cost),
               "plan from the model's costs, or from seconds (not reproducible)"),
        without_default<double>("safety", "factor on estimated variances (default: 1.5 if frozen, else 1)"),
        without_default<Count>("pilot", "first samples on the coarsest level (default: by the model's pace)"),
        without_default<Count>("pilot-limit", "most samples there to learn a variance (default: likewise)"),
        without_default<Count>("min-samples",
                               "fewest samples on any level (default: 32, or 4 on a dear one)"),
    };
  }
  options.insert(
      options.end(),
      {
          without_default<std::vector<std::string>>(
              "variance-reduction",
              "auto, none, or any of antithetic,control,importance (default: auto; none for diagnose)"),
          choice("method", words_for(defaults.method),
                 "multilevel, plain Monte Carlo on one level, or multi-index"),
          choice("sampler", words_for(defaults.sampler), "pseudo-random numbers, or scrambled Sobol points"),
          {"seed", defaults.seed, "the same seed gives the same bits"},
          {"confidence", defaults.confidence, "level of the interval"},
          without_default<Count>("threads", "sampling threads a rank (default: its share of the cores)",
                                 small),
          {"unit-seconds", defaults.unit_seconds, "longest that a unit of work aims to take"},
          {"timeline", false, "record when each worker ran each unit"},
      });
  return options;
}

Settings to_settings(const Parameters& parameters, Settings settings) {
  const auto read = [&](const char* name, auto& field) {
    if (parameters.has(name)) assign(parameters.at(name), field);
  };
  if (parameters.has("eps")) read_eps(parameters.get<std::vector<std::string>>("eps"), settings);
  read("rel-eps", settings.rel_eps);
  read("budget", settings.budget);
  read("variance-reduction", settings.variance_reduction);
  read("timeline", settings.timeline);
  read("seed", settings.seed);
  read("plan", settings.plan);
  read("method", settings.method);
  read("sampler", settings.sampler);
  read("coarsest", settings.coarsest);
  read("finest", settings.finest);
  read("max-level", settings.max_level);
  read("keep-levels", settings.keep_levels);
  read("cost", settings.cost);
  read("safety", settings.safety);
  read("confidence", settings.confidence);
  read("pilot", settings.pilot);
  read("pilot-limit", settings.pilot_limit);
  read("min-samples", settings.min_samples);
  read("samples", settings.samples);
  read("threads", settings.threads);
  read("unit-seconds", settings.unit_seconds);
  return settings;
}

}  // namespace telescope
