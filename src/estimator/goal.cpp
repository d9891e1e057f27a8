#include "estimator/goal.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "estimator/requirements.hpp"
#include "estimator/sampler.hpp"
#include "telescope/error.hpp"

namespace telescope {
namespace {

// Samples that a level starts with at the least, unless `min_samples` is set: in general, and on a dear
// level.
constexpr std::uint64_t usual_min_samples = 32, dear_min_samples = 4;
constexpr std::uint64_t many_samples = 512;

std::vector<Target> find_targets(const Settings& settings, const std::vector<Output>& outputs) {
  std::vector<Target> targets;
  if (settings.eps || settings.rel_eps || settings.named_eps.empty()) {
    const bool any_marked = std::ranges::any_of(outputs, &Output::main);
    for (std::size_t k = 0; k < outputs.size(); ++k) {
      if (any_marked ? !outputs[k].main : k > 0) continue;
      targets.push_back({k, settings.eps.value_or(infinity), settings.rel_eps.value_or(infinity)});
    }
  }
  for (const auto& [name, eps] : settings.named_eps) {
    const auto output =
        static_cast<std::size_t>(std::ranges::find(outputs, name, &Output::name) - outputs.begin());
    if (output == outputs.size()) {
      std::vector<std::string> names(outputs.size());
      std::ranges::transform(outputs, names.begin(), &Output::name);
      throw InputError(
          fmt::format("--eps {}={}: the model's outputs are {}", name, eps, fmt::join(names, ", ")));
    }
    auto target = std::ranges::find(targets, output, &Target::output);
    if (target == targets.end()) target = targets.insert(target, {output});
    target->eps = std::min(target->eps, eps);
  }
  std::ranges::sort(targets, {}, &Target::output);
  return targets;
}

ReductionChoice find_reduction(const std::vector<std::string>& words, const ModelTraits& traits) {
  const auto refuse = [&](const char* cause) {
    throw InputError(fmt::format("--variance-reduction {}: {}", fmt::join(words, ","), cause));
  };
  const bool offered = traits.driven || traits.controls > 0;
  ReductionChoice choice;
  for (const std::string& word : words) {
    if (word == "auto" || word == "none") {
      if (words.size() > 1) refuse("auto and none stand alone");
      if (word == "auto" && offered) choice = {true, Use::if_it_pays, Use::if_it_pays, Use::if_it_pays};
    } else if (word == "antithetic") {
      choice.antithetic = Use::always;
    } else if (word == "control") {
      if (!offered) refuse("the model offers no control variate");
      choice.control = Use::always;
    } else if (word == "importance") {
      if (!traits.driven) refuse("the model has no driver to shift");
      choice.importance = Use::always;
    } else {
      refuse("must be auto, none, or any of antithetic, control, importance");
    }
  }
  return choice;
}

std::uint64_t samples_for(double cost, double cost_each, double at_least) {
  return static_cast<std::uint64_t>(
      std::min(std::max(cost / cost_each, at_least), static_cast<double>(sample_limit)));
}

/// A hundred leaves a level, or fewer where the finest levels would take long.
std::uint64_t diagnosis_samples(const Goal& goal) {
  double cost_each = 0;
  for (const Term term : goal.first_levels(Command::diagnose).terms()) cost_each += goal.cost(term);
  return std::min(samples_for(4 * goal.pilot_cost_limit, cost_each, 100), 100 * goal.traits.pace.leaf);
}

}  // namespace

double wanted_error(const Target& target, double estimate) {
  return std::isinf(target.rel_eps) ? target.eps : std::min(target.eps, target.rel_eps * std::abs(estimate));
}

Goal::Goal(const Model& model, const Settings& settings, Command command, const std::string& name)
    : model(&model), traits(model.traits()), settings(settings) {
  require_runnable(model, settings, command, name);
  targets = find_targets(settings, traits.outputs);
  if (settings.variance_reduction.empty())
    this->settings.variance_reduction = {command == Command::diagnose ? "none" : "auto"};
  reduction = find_reduction(this->settings.variance_reduction, traits);
  if (is_sobol() && reduction.automatic) reduction.antithetic = reduction.control = Use::never;
  has_error_target = settings.eps || settings.rel_eps || !settings.named_eps.empty();
  budget = settings.budget.value_or(infinity);
  if (command != Command::diagnose && !has_error_target && !settings.budget) {
    throw InputError("give an error target (--eps or --rel-eps) or a --budget");
  }
  Settings& filled = this->settings;
  filled.safety = safety = settings.safety.value_or(is_frozen() ? 1.5 : 1);
  // A frozen plan cannot answer a tail that only production meets.
  filled.pilot = settings.pilot.value_or((is_frozen() ? 4 : 1) * traits.pace.pilot);
  filled.pilot_limit = settings.pilot_limit.value_or(traits.pace.pilot_limit);

  last =
      settings.finest.value_or(std::min(settings.max_level.value_or(traits.last_level), traits.last_level));
  // One level is exact unless the model speaks of a bias.
  if (traits.first_level == traits.last_level && !traits.weak_order && !model.bias_bound(last, 0))
    traits.top_is_exact = true;
  if (is_multi_index()) traits.top_is_exact = false;
  finest_is_fixed = settings.finest || (traits.top_is_exact && last == traits.last_level);
  const int below_last = command == Command::diagnose ? 0 : corrections_needed();
  first = std::max(traits.first_level, std::min(settings.coarsest.value_or(0), last - below_last));

  const double unit = model.cost(Term::alone(first));
  pilot_cost = std::min(unit * static_cast<double>(*filled.pilot), budget / 64);
  pilot_cost_limit = unit * static_cast<double>(*filled.pilot_limit);
  if (command == Command::diagnose)
    filled.samples = whole(settings.samples.value_or(diagnosis_samples(*this)));
}

void Goal::keep_only(std::vector<int> levels) {
  chain = std::move(levels);
  first = last + 1 - static_cast<int>(chain.size());
}

bool Goal::may_drop_levels() const {
  return traits.top_is_exact && last == traits.last_level && !settings.coarsest && !settings.keep_levels;
}

const Target* Goal::target_of(std::size_t output) const {
  const auto found = std::ranges::lower_bound(targets, output, {}, &Target::output);
  return found != targets.end() && found->output == output ? &*found : nullptr;
}

double Goal::quick_cost() const {
  const std::uint64_t samples = std::max(traits.pace.pilot_limit / 256, 4 * traits.pace.leaf);
  return static_cast<double>(samples) * model->cost(Term::alone(traits.first_level));
}

bool Goal::is_dear(Term term) const {
  return is_slow() && term.coarse > first && !term.is_mixed() &&
         usual_min_samples * cost(term) > pilot_cost_limit / 4;
}

std::optional<double> Goal::known_variance(Term term, std::size_t output) const {
  const std::optional<double> known = model->known_variance(actual(term), output);
  return is_sobol() && known != 0.0 ? std::nullopt : known;
}

std::uint64_t Goal::whole(std::uint64_t samples) const {
  return is_sobol() ? std::max<std::uint64_t>(std::bit_floor(samples), pack_size) : samples;
}

// A multi-index run starts with every mix of first differences, and a second in each direction to show its
// rate. With a fixed last level it takes the indices that add up to no more than that.
Levels Goal::first_levels(Command command) const {
  const int above_first = command != Command::diagnose ? 2 : is_multi_index() ? 4 : 5;
  Levels levels{first, finest_is_fixed ? last : std::min(first + above_first, last)};
  if (!is_multi_index()) return levels;
  MultiIndex edge{};
  std::fill_n(edge.begin(), traits.directions, levels.finest);
  levels.indices = indices_up_to(edge);
  std::erase_if(levels.indices, [&](const MultiIndex& index) {
    return std::ranges::max(index) > 1 && std::reduce(index.begin(), index.end()) > levels.finest;
  });
  return levels;
}

std::uint64_t Goal::first_samples(Term term) const {
  if (variance_is_known(term)) return whole(2);
  std::uint64_t least = settings.min_samples.value_or(
      is_dear(term) ? samples_for(pilot_cost_limit / 4, cost(term), dear_min_samples) : usual_min_samples);
  // Only many samples show a rare event. So the coarsest level gets a whole block, and others what is quick.
  if (settings.pilot >= traits.pace.pilot) {
    const std::uint64_t many =
        term == Term::alone(first)
            ? std::max(traits.pace.leaf, traits.pace.search)
            : std::min({many_samples, quick_samples(), samples_for(quick_cost() / 16, cost(term), 0)});
    least = std::max(least, std::min(many, samples_for(budget / 64, cost(term), 0)));
  }
  return whole(samples_for(pilot_cost, cost(term), static_cast<double>(least)));
}

std::uint64_t Goal::most_pilot_samples(Term term) const {
  const double on_dear_levels =
      std::min(16 * static_cast<double>(settings.min_samples.value_or(usual_min_samples)),
               pilot_cost_limit / cost(Term::alone(first)));
  return whole(std::min(samples_for(pilot_cost_limit, cost(term), on_dear_levels),
                        samples_for(budget / 8, cost(term), 0)));
}

bool Goal::variance_is_known(Term term) const {
  return std::ranges::all_of(targets,
                             [&](const Target& t) { return known_variance(term, t.output).has_value(); });
}

std::optional<double> Goal::stated_bias(int level, std::size_t output) const {
  if (is_multi_index()) return std::nullopt;
  if (traits.top_is_exact && level == traits.last_level) return 0.0;
  return model->bias_bound(actual(level), output);
}

int Goal::corrections_needed() const {
  return std::ranges::all_of(targets,
                             [&](const Target& t) { return stated_bias(last, t.output).has_value(); })
             ? 0
             : 2;
}

}  // namespace telescope
