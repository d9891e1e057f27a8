#include "engine/engine.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "engine/witness.hpp"
#include "estimator/training.hpp"
#include "random/targets.hpp"

namespace telescope {
namespace {

std::vector<Member> gather_members(Transport& transport, int threads) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  std::vector<Member> members;
  for (const Bytes& bytes : transport.gather(std::to_string(threads) + ' ' + host.data())) {
    members.push_back({std::stoi(bytes), bytes.substr(bytes.find(' ') + 1)});
  }
  return members;
}

}  // namespace

Engine::Engine(const Model& model, const std::string& name, const Settings& settings, Command command,
               Transport& transport)
    : command_(command), transport_(transport) {
  int threads = fair_thread_count(transport);
  together(transport, [&] {
    vector_instructions();  // a bad TELESCOPE_VECTORS is bad input, not a failed sample
    goal_.emplace(model, settings, command, name);
    threads = settings.threads.value_or(goal_->traits.thread_safe ? threads : 1);
    crew_.emplace(model, settings.seed, threads);
  });
  members_ = gather_members(transport, threads);
  for (const Member& member : members_) workers_ += member.threads;
}

void Engine::connect() {
  if (link_) return;
  link_.emplace(transport_, *crew_);
  check_.emplace(*link_, transport_.size(), workers_, *goal_);
}

std::vector<int> Engine::check_model(const Record& record, const Scrutiny& scrutiny,
                                     const std::function<void(const Progress&)>& observe) {
  const auto [witnesses, levels_left_out] = choose_witnesses(*goal_->model, record, scrutiny);
  if (const int reached = record.checkpoint.bookmark.levels.finest; reached > goal_->last) {
    throw InputError(
        fmt::format("--max-level {}: the run has already reached level {}", goal_->last, reached));
  }
  connect();
  const auto tick = [&] { observe({.seconds = link_->now(), .asked_to_stop = link_->asked_to_stop()}); };
  std::vector<Request> requests;
  std::vector<Unit> units;
  for (const Witness& witness : witnesses) {
    const Unit& unit = units.emplace_back(witness.unit);
    requests.push_back({unit.series, unit.first + unit.count, 0, unit.tuning});
  }
  check_->expect(requests, tick);

  check_->send(0, units);
  for (std::size_t left = units.size(); left > 0;) {
    for (const Delivery& delivery : check_->receive()) {
      for (const Reply& reply : delivery.replies) require_same_samples(witnesses.at(reply.id), reply);
      left -= delivery.replies.size();
    }
    if (left > 0) tick();
  }
  return levels_left_out;
}

std::vector<int> Engine::restore(const Record& record, bool retargeted, const Scrutiny& scrutiny,
                                 const std::function<void(const Progress&)>& observe) {
  std::vector<int> unchecked = check_model(record, scrutiny, observe);

  const std::shared_ptr<const Lesson>& lesson = record.checkpoint.bookmark.lesson;
  if (retargeted && lesson && !record.report.outputs.empty() &&
      needs_retraining(*goal_, lesson->applied_to(*goal_->model), record.report.outputs[0].estimate)) {
    // Samples under the old training cannot be mixed with new ones. Their result stands meanwhile.
    restored_ = {record.report, {}};
    return {};
  }

  restored_ = record;
  retargeted_ = retargeted;
  if (!retargeted) return unchecked;
  // What the old target asked for may be far more than the new one needs.
  std::vector<SavedSeries>& all = restored_->checkpoint.series;
  std::ranges::for_each(all, &SavedSeries::drop_unfinished);
  std::erase_if(all, [](const SavedSeries& series) { return series.wanted == 0; });
  restored_->checkpoint.bookmark.round_is_open = false;
  return unchecked;
}

Record Engine::lead(const std::function<void(const Progress&)>& observe) {
  const Settings& settings = goal_->settings;
  const std::vector<SavedSeries> saved =
      restored_ ? restored_->checkpoint.series : std::vector<SavedSeries>{};
  connect();
  pool_.emplace(*goal_->model, workers_, settings.unit_seconds, saved);
  const auto tick = [this, observe] {
    observe({link_->now(), pool_->seconds_left() / workers_, pool_->has_forecast(), link_->asked_to_stop()});
  };
  watch_.emplace(*check_, restored_ ? restored_->checkpoint.training : TrainingWitness{});
  scheduler_.emplace(*watch_, *pool_, members_, settings.timeline, tick);
  sampler_.emplace(*scheduler_, *check_, tick);
  estimator_.emplace(*goal_, command_, *sampler_);
  if (restored_) {
    std::vector<Request> asked;
    asked.reserve(saved.size());
    for (const SavedSeries& series : saved) asked.push_back({series.series, series.wanted});
    estimator_->restore(restored_->checkpoint.bookmark, std::move(asked), restored_->report, retargeted_);
  }
  Report report = estimator_->finish();
  if (!check_->finish(tick)) {
    report.warnings.push_back(
        {"ranks-unchecked",
         "a rank stalled before it had repeated any sample whose value varies, so there is "
         "no telling whether all ranks have the same model"});
  } else if (check_->gave_up()) {
    report.warnings.push_back(
        {"ranks-unchecked",
         "the model gave other values when it repeated the same samples, so there is no telling whether all "
         "ranks have the same model, or draw different numbers. Take all randomness from Telescope"});
  }
  return describe(std::move(report));
}

Record Engine::snapshot(const std::string& status) const {
  Record record = describe(estimator_->so_far());
  record.report.status = status;
  return record;
}

Record Engine::describe(Report report) const {
  report.command = name_of(command_);
  report.seed = goal_->settings.seed;
  report.options = goal_->settings;
  report.options.threads = members_.front().threads;
  report.version = TELESCOPE_VERSION;
  report.vectors = vector_instructions();
  scheduler_->add_timing(report);
  return {std::move(report),
          {.bookmark = estimator_->bookmark(),
           .series = pool_->save(estimator_->bookmark().phase == Phase::tuning),
           .training = watch_->witness()}};
}

bool Engine::dismiss(Seconds patience) { return dismiss_workers(transport_, patience); }

void Engine::serve(const std::function<bool()>& wants_stop) {
  telescope::serve(transport_, *crew_, wants_stop);
}

}  // namespace telescope
