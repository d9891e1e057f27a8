#include "estimator/estimator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "estimator/checks.hpp"
#include "estimator/look_ahead.hpp"
#include "estimator/rates.hpp"
#include "estimator/selection.hpp"
#include "estimator/summary.hpp"
#include "estimator/training.hpp"
#include "estimator/trust.hpp"
#include "estimator/tuner.hpp"
#include "telescope/error.hpp"

namespace telescope {
namespace {

// A slow model's pilot limit is too low to rule out an event of chance ε, so a search may go this far past
// it.
constexpr std::uint64_t search_limit = 16;

/// The sum to report in mid-round: as many of these levels as have samples, from the old base until a new
/// one has. Nothing before the first samples.
std::optional<Levels> sampled_part(const Evidence& evidence, Levels levels) {
  const auto is_sampled = [&](Term term) { return evidence.latest(term, 0).value.count > 0; };
  if (!is_sampled(Term::alone(levels.base))) levels.base = evidence.base();
  if (!is_sampled(Term::alone(levels.base))) return std::nullopt;
  if (!levels.indices.empty()) {
    std::erase_if(levels.indices, [&](const MultiIndex& index) { return !is_sampled(Term::mixed(index)); });
    return levels;
  }
  int finest = levels.base;
  while (finest < levels.finest && is_sampled(Term::correction(finest + 1))) ++finest;
  return Levels{levels.base, finest};
}

/// Whether there is no finer level, and the noise in this correction makes the bias look too large.
bool noise_hides_the_bias(const Goal& goal, const Evidence& evidence, Term term, std::size_t output,
                          double target) {
  const int top = evidence.top();
  if (top < goal.last || !term.coupled() || term.is_mixed() || term.level < top - 2) return false;
  return !goal.stated_bias(top, output) && !resolved(evidence.fullest(term, output).value) &&
         square(Outlook(goal, evidence, output).level_bias(top)) > goal.caution().bias_share * square(target);
}

/// Whether more samples or levels might mend what the report warns of.
bool falls_short(const Report& report) {
  return !report.ok() || std::ranges::any_of(report.warnings, [](const Warning& warning) {
    return warning.code == "few-samples" || warning.code == "high-kurtosis";
  });
}

}  // namespace

Estimator::Estimator(const Goal& goal, Command command, Sampler& sampler)
    : goal_(goal), model_(*goal.model), command_(command), sampler_(sampler), evidence_(goal_, sampler) {}

void Estimator::restore(const Bookmark& bookmark, std::vector<Request> asked, const Report& earlier,
                        bool retargeted) {
  earlier_ = earlier;
  if (bookmark.phase == Phase::tuning) return;
  at_ = bookmark;
  asked_before_ = std::move(asked);
  reduction_ = earlier.variance_reduction;
  training_cost_ = earlier.training_cost;
  dropped_ = earlier.dropped_levels;
  std::erase_if(dropped_, [&](const DroppedLevel& dropped) {
    return at_.chain.empty() || std::ranges::binary_search(at_.chain, dropped.level);
  });
  history_ = earlier.history;
  retargeted_ = retargeted;
}

Report Estimator::finish() {
  if (at_.phase == Phase::tuning) {
    start();
  } else {
    if (at_.lesson) use_model(at_.lesson->applied_to(model_));
    if (!at_.chain.empty()) goal_.keep_only(at_.chain);
    apply_reduction();
    resume_round();
  }

  if (command_ == Command::diagnose) {
    const auto samples = static_cast<double>(*goal_.settings.samples);
    expected_ = {at_.levels, std::vector(at_.levels.terms().size(), samples)};
    take(Purpose::production, [&](Term /*term*/) { return *goal_.settings.samples; });
    return complete(summarise_diagnosis(goal_, evidence_, at_.levels));
  }
  if (at_.phase == Phase::pilot) {
    const std::optional<Plan> plan = pilot();
    if (plan && command_ == Command::plan)
      return complete(summarise_plan(goal_, evidence_, at_.levels, *plan));
    if (plan) produce(*plan);
  }
  if (at_.phase == Phase::frozen) {
    look_ahead(goal_, evidence_);
    Report report = summarise_run(goal_, evidence_, at_.levels);
    if (!falls_short(report) || hopeless(goal_, evidence_, at_.levels)) return complete(std::move(report));
    // The plan fell short. Its samples stand, and the interval becomes a sequential one.
    at_.phase = Phase::adaptive;
  }
  if (at_.phase == Phase::adaptive) adapt();
  return complete(summarise_run(goal_, evidence_, at_.levels));
}

Report Estimator::so_far() const {
  if (at_.phase != Phase::tuning && tuned_) {
    const Evidence in_hand(evidence_, at_.levels,
                           at_.phase == Phase::pilot ? Purpose::pilot : Purpose::production);
    if (const std::optional<Levels> levels = sampled_part(in_hand, at_.levels)) {
      Report report = summarise_run(goal_, in_hand, *levels);
      report.warnings.clear();
      return complete(report);
    }
  }

  Report report = earlier_;
  report.warnings.clear();
  report.dropped_levels.clear();
  for (const Target& target : goal_.targets) {
    if (!goal_.has_error_target || target.output >= report.outputs.size()) break;
    OutputResult& output = report.outputs[target.output];
    output.target = wanted_error(target, output.estimate);
  }
  return complete(report);
}

Report Estimator::complete(Report report) const {
  report.variance_reduction = reduction_;
  report.training_cost = training_cost_;
  if (command_ == Command::plan) report.core_seconds += training_seconds_;
  report.history = history_;
  if (at_.phase == Phase::adaptive && command_ == Command::run) report.interval_kind = "sequential";
  report.dropped_levels.insert(report.dropped_levels.end(), dropped_.begin(), dropped_.end());
  std::ranges::sort(report.dropped_levels, {}, &DroppedLevel::level);
  return report;
}

// Without corrections in the sum itself, only a pilot can show the bias.
bool Estimator::pilot_fixes_levels() const {
  const Settings& settings = goal_.settings;
  return (settings.method == Method::mc && !goal_.may_drop_levels()) || settings.coarsest > goal_.first;
}

bool Estimator::needs_pilot() const {
  return command_ == Command::plan || goal_.is_frozen() || pilot_fixes_levels();
}

void Estimator::check_budget() const {
  double least = evidence_.cost_spent();
  for (const Term term : at_.levels.terms()) {
    least += (needs_pilot() ? 2 : 1) * static_cast<double>(goal_.first_samples(term)) * goal_.cost(term);
  }
  if (least <= goal_.budget) return;
  throw InputError(fmt::format("--budget {}: {}the first samples alone cost {}; raise it{}", goal_.budget,
                               training_cost_ > 0 ? "training and " : "", least,
                               training_cost_ > 0 ? "" : ", or lower --min-samples"));
}

/// All that comes before the first samples.
void Estimator::start() {
  if (model_.learner() != nullptr) {
    auto [knowledge, cost, seconds] = train(goal_, sampler_);
    training_cost_ = cost;
    training_seconds_ = seconds;
    at_.lesson = std::make_shared<Lesson>(std::move(knowledge));
    use_model(at_.lesson->applied_to(model_));
  }
  at_.levels = goal_.first_levels(command_);
  at_.pilot_level_cost = goal_.pilot_cost;
  if (goal_.settings.method == Method::mc && goal_.may_drop_levels()) {
    at_.chain = {goal_.last};
    at_.levels.base = goal_.last;
  }
  check_budget();
  reduction_ = choose_reduction(goal_, sampler_, at_.lesson);
  if (!at_.chain.empty()) follow_chain();
  apply_reduction();
  check_budget();
  at_.phase = needs_pilot() ? Phase::pilot : Phase::adaptive;
}

void Estimator::use_model(const Model& model) { goal_ = Goal(model, Settings(goal_.settings), command_); }

void Estimator::apply_reduction() {
  goal_.model = &tuned_.emplace(model_, to_tuning(reduction_, at_.lesson, goal_.settings.sampler));
  evidence_.begin(tuned_->tuning(), training_cost_, reduction_);
}

/// Returns true where it has just chosen one.
bool Estimator::choose_chain(double job) {
  const bool is_free = goal_.may_drop_levels() && goal_.settings.method == Method::mlmc;
  if (!at_.chain.empty() || !is_free || goal_.last < goal_.first + 2) return false;
  Selection selection = select_levels(goal_, evidence_, job);
  if (selection.chain.empty()) return false;
  at_.chain = std::move(selection.chain);
  dropped_ = std::move(selection.dropped);
  follow_chain();
  return true;
}

void Estimator::follow_chain() {
  goal_.keep_only(at_.chain);
  at_.levels = {goal_.first, goal_.last};
  expected_ = {};
}

// Each phase's loop acts on the evidence alone, so after the open round it can simply start again at its top.
void Estimator::resume_round() {
  for (Request& request : asked_before_) request.expected = request.samples;
  evidence_.extend(asked_before_);
  if (at_.round_is_open) close_round(at_.phase == Phase::pilot ? Purpose::pilot : Purpose::production);
  if (pairs_were_tried(goal_, evidence_)) choose_chain(0);
  if (!retargeted_) return;
  at_.phase = needs_pilot() ? Phase::pilot : Phase::adaptive;
  if (needs_pilot() && !goal_.is_multi_index()) at_.levels = {goal_.first, evidence_.top()};
}

/// One round on the current levels. Returns false, with nothing done, where no term would grow.
bool Estimator::take(Purpose purpose, const Count& count) {
  std::vector<Request> requests;
  bool grows = false;
  for (const Term term : at_.levels.terms()) {
    const std::uint64_t taken = evidence_.samples({purpose, term});
    requests.push_back({{purpose, goal_.actual(term)},
                        std::max(taken, goal_.whole(count(term))),
                        expected_.samples_of(term)});
    grows = grows || requests.back().samples > taken;
  }
  if (!grows) return false;
  at_.round_is_open = true;
  evidence_.extend(std::move(requests));
  close_round(purpose);
  return true;
}

void Estimator::close_round(Purpose purpose) {
  at_.round_is_open = false;
  if (purpose != Purpose::production) return;
  const auto [value, std_error] = evidence_.estimate(at_.levels, 0);
  history_.push_back(
      {evidence_.cost_spent(), value, std_error, Outlook(goal_, evidence_, 0).bias(at_.levels.finest)});
}

/// Starts new terms, and doubles each until its variance can be trusted or its limit is reached. Returns
/// false where the samples show that going on is pointless.
bool Estimator::settle(Purpose purpose) {
  take(purpose, [&](Term term) { return goal_.first_samples(term); });
  if (purpose == Purpose::production && expected_.samples.empty())
    expected_ = Planner(goal_, evidence_, at_.levels).first_guess();
  const auto is_bounded_and_rare = [&](const Target& target) {
    return goal_.model->rare_event_bound(target.output, 1) &&
           evidence_.best_sampled_value(target.output).m2 == 0;
  };
  double reserved = 0;
  std::map<std::size_t, std::pair<Estimate, std::vector<Term>>> estimates;  // by output, until the next round
  const auto doubled = [&](Term term) -> std::uint64_t {
    const bool enough = std::ranges::all_of(goal_.targets, [&](const Target& target) {
      // The first three levels have searched long enough for an output that never varies.
      if (term.level > goal_.first + 2 && never_varied(goal_, evidence_, at_.levels, target.output) &&
          !goal_.finest_is_fixed)
        return true;
      const std::size_t k = target.output;
      if (!estimates.contains(k))
        estimates[k] = {evidence_.estimate(at_.levels, k), terms_to_double(goal_, evidence_, k)};
      const auto& [estimate, unclear] = estimates[k];
      const double error = goal_.has_error_target ? wanted_error(target, estimate.value) : estimate.std_error;
      return trusted(goal_, evidence_, term, k, error, estimate.std_error) &&
             std::ranges::count(unclear, term) == 0 &&
             !(goal_.has_error_target && noise_hides_the_bias(goal_, evidence_, term, k, error));
    });
    const std::uint64_t taken = evidence_.samples({purpose, term});
    const double cost = static_cast<double>(taken) * evidence_.counted_cost(term);
    const double room =
        goal_.budget * (purpose == Purpose::pilot ? 0.5 : 1) - evidence_.cost_spent() - reserved;
    if (enough || cost > room) return 0;
    reserved += cost;
    const bool is_searching = goal_.is_slow() && std::ranges::any_of(goal_.targets, is_bounded_and_rare);
    return std::min(2 * taken, (is_searching ? search_limit : 1) * goal_.most_pilot_samples(term));
  };
  while (take(purpose, doubled)) {
    reserved = 0;
    estimates.clear();
  }
  return !hopeless(goal_, evidence_, at_.levels);
}

/// Spends about a twentieth of the planned cost, evenly over the levels, on streams of its own.
std::optional<Plan> Estimator::pilot() {
  while (settle(Purpose::pilot)) {
    const Planner planner(goal_, evidence_, at_.levels);
    const Plan plan = planner.best();
    if (choose_chain(plan.cost_left)) continue;
    const auto terms = static_cast<double>(at_.levels.terms().size());
    const double allowance = std::min(pilot_share * plan.cost / terms, goal_.pilot_cost_limit / 4);
    const bool may_grow = 1.5 * at_.pilot_level_cost < allowance;
    if (!plan.next.empty() && (planner.bias_is_resolved() || !may_grow)) {
      // Dearer levels are left to extrapolation, so that sizing a huge job stays quick.
      const Term next = plan.next.front();
      const double cost = static_cast<double>(goal_.first_samples(next)) * evidence_.counted_cost(next);
      if (cost <= std::min(goal_.pilot_cost_limit, goal_.budget / 16) || next.is_mixed()) {
        at_.levels.add(plan.next);
        continue;
      }
    }
    if (!may_grow && look_ahead(goal_, evidence_)) continue;
    if (!may_grow) return plan;
    at_.pilot_level_cost = std::min(4 * at_.pilot_level_cost, allowance);
    take(Purpose::pilot, [&](Term term) {
      return static_cast<std::uint64_t>(at_.pilot_level_cost / evidence_.counted_cost(term));
    });
  }
  return std::nullopt;
}

void Estimator::produce(const Plan& plan) {
  at_.levels = plan.levels;
  at_.phase = goal_.is_frozen() ? Phase::frozen : Phase::adaptive;
  expected_ = plan;
  if (at_.phase == Phase::frozen) take(Purpose::production, [&](Term term) { return plan.samples_of(term); });
}

void Estimator::adapt() {
  Levels& levels = at_.levels;
  if (pilot_fixes_levels()) {
    goal_.last = levels.finest;
    goal_.finest_is_fixed = true;
  }
  while (settle(Purpose::production)) {
    const Planner planner(goal_, evidence_, levels);
    Plan plan = expected_ = planner.best();
    if (choose_chain(plan.cost_left)) continue;
    if (plan.levels.base > levels.base) {
      const int highest_base = levels.finest - goal_.corrections_needed();
      levels.base < highest_base ? levels.base = std::min(plan.levels.base, highest_base) : ++levels.finest;
      continue;
    }
    if (const std::vector<Term> next = plan.next; !next.empty()) {
      // A level cannot be taken back, so noise must not add one: first take samples that are needed anyway.
      plan = planner.without_bias();
      if (planner.bias_is_resolved() || plan.cost_left <= plan.cost / 2) {
        levels.add(next);
        continue;
      }
    }
    if (expected_.next.empty() && look_ahead(goal_, evidence_)) continue;
    if (!take_stage(plan)) return;
  }
}

/// Goes part of the way to the plan: at most a fifth while it rests on few samples, then half, then all.
bool Estimator::take_stage(const Plan& plan) {
  const double done = plan.cost - plan.cost_left;
  const double progress = done / plan.cost;
  const double share = progress < 0.15   ? std::min(0.2, 16 * done / plan.cost_left)
                       : progress < 0.55 ? 0.5
                                         : 1;
  return take(Purpose::production, [&](Term term) {
    const std::uint64_t taken = evidence_.samples({Purpose::production, term});
    // How fast Sobol points converge shows only as they double.
    if (goal_.is_sobol())
      return std::min(plan.samples_of(term), taken * (plan.samples_of(term) >= 16 * taken ? 4 : 2));
    const auto left = static_cast<double>(std::max(plan.samples_of(term), taken) - taken);
    return taken + static_cast<std::uint64_t>(std::ceil(share * left));
  });
}

}  // namespace telescope
