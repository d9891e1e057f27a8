#include "estimator/requirements.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "estimator/levels.hpp"
#include "estimator/sampler.hpp"
#include "telescope/error.hpp"
#include "telescope/options.hpp"

namespace telescope {
namespace {

constexpr int highest_level = 62;
constexpr int most_threads = 4096;

template <class Number>
void check(const char* option, const std::optional<Number>& value, Range range) {
  if (value) require_in_range(option, static_cast<double>(*value), range);
}

void check_model(const Model& model, const ModelTraits& traits) {
  const auto require = [](bool holds, const std::string& what) {
    if (!holds) throw InputError("the model must declare " + what);
  };
  std::set<std::string> names;
  for (const Output& output : traits.outputs) names.insert(output.name);
  require(!names.empty() && names.size() == traits.outputs.size(),
          "one or more outputs, with distinct names");
  require(0 <= traits.first_level && traits.first_level <= traits.last_level &&
              traits.last_level <= highest_level,
          "0 <= first_level <= last_level <= 62");
  require(std::has_single_bit(traits.pace.leaf) && traits.pace.batch > 0,
          "a leaf size that is a power of two");
  require(traits.weak_order.value_or(1) > 0, "a positive weak order");
  for (const Term term : Levels{traits.first_level, traits.last_level}.terms()) {
    for (const double cost : {model.cost(term), model.cost(Term::alone(term.level))}) {
      require(cost > 0 && std::isfinite(cost),
              fmt::format("a positive cost on level {}, not {}", term.level, cost));
    }
  }
}

void check_settings(const Settings& settings, const ModelTraits& traits) {
  const Range counts{2, static_cast<double>(sample_limit)};
  check("eps", settings.eps, positive);
  for (const NamedTarget& named : settings.named_eps)
    require_in_range("eps " + named.output, named.eps, positive);
  check("rel-eps", settings.rel_eps, positive);
  check("budget", settings.budget, positive);
  check("safety", settings.safety, {.low = 1});
  require_in_range("confidence", settings.confidence, {0, 1, true});
  check("pilot", settings.pilot, counts);
  check("pilot-limit", settings.pilot_limit, counts);
  check("samples", settings.samples, counts);
  check("min-samples", settings.min_samples, counts);
  check("threads", settings.threads, {1, most_threads});
  if (!traits.thread_safe && settings.threads > 1) {
    throw InputError(
        fmt::format("--threads {}: this model runs on one thread a rank; use more ranks", *settings.threads));
  }
  require_in_range("unit-seconds", settings.unit_seconds, positive);

  const Range levels{static_cast<double>(traits.first_level), static_cast<double>(traits.last_level)};
  try {
    check("coarsest", settings.coarsest, levels);
    check("finest", settings.finest, levels);
    check("max-level", settings.max_level, {.low = levels.low});
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}, since with these options the model has levels {} to {}", error.what(),
                                 levels.low, levels.high));
  }
  const auto in_order = [](const char* low_name, std::optional<int> low, const char* high_name,
                           std::optional<int> high) {
    if (!low || !high || *low <= *high) return;
    throw InputError(fmt::format("--{} {} is above --{} {}", low_name, *low, high_name, *high));
  };
  in_order("coarsest", settings.coarsest, "finest", settings.finest);
  in_order("coarsest", settings.coarsest, "max-level", settings.max_level);
  in_order("finest", settings.finest, "max-level", settings.max_level);
}

void check_method(const Settings& settings, const ModelTraits& traits, Command command,
                  const std::string& name) {
  if (settings.sampler == Points::sobol && !traits.fixed_draws) {
    throw InputError("--sampler sobol: " + name +
                     " draws a varying number of variates, and a Sobol point has a fixed dimension");
  }
  if (settings.method == Method::mc && command == Command::diagnose)
    throw InputError("--method mc: it has no levels to diagnose");
  if (settings.method != Method::mimc) return;
  if (traits.directions < 2) throw InputError("--method mimc: " + name + " has only one direction to refine");
  if (settings.coarsest > 0) throw InputError("--coarsest: a multi-index run starts from index 0");
  if (std::min(settings.finest.value_or(traits.last_level), settings.max_level.value_or(traits.last_level)) <
      1)
    throw InputError("--method mimc: it needs at least levels 0 and 1");
}

}  // namespace

void require_runnable(const Model& model, const Settings& settings, Command command,
                      const std::string& name) {
  const ModelTraits traits = model.traits();
  check_model(model, traits);
  check_settings(settings, traits);
  check_method(settings, traits, command, name);
}

}  // namespace telescope
