#include "engine/job.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <limits>
#include <system_error>
#include <utility>

#include "engine/agreement.hpp"
#include "engine/identity.hpp"
#include "store/document.hpp"

namespace telescope {
namespace {

struct Stop {};

bool same_goal(const Settings& a, const Settings& b) {
  return a.eps == b.eps && a.named_eps == b.named_eps && a.rel_eps == b.rel_eps && a.budget == b.budget &&
         a.max_level == b.max_level && a.min_samples == b.min_samples &&
         (!a.pilot_limit || a.pilot_limit == b.pilot_limit);
}

/// All that decides the result. Ranks may differ in the rest, such as their threads.
Facts facts_of(const Order& order) {
  Facts facts{{"their command", name_of(order.options.command)}, {"their model", order.name}};
  for (const Option& option : order.model_options) {
    if (option.role != Role::operational && order.parameters.has(option.name))
      facts.emplace_back("--" + option.name, format_value(order.parameters.at(option.name)));
  }
  Settings settings = order.settings;
  settings.threads.reset();
  settings.unit_seconds = 0;
  settings.timeline = false;
  for (auto [name, value] : fields_as_text(settings)) {
    std::ranges::replace(name, '_', '-');
    facts.emplace_back(name == "named-eps" ? "their named targets" : "--" + name, value);
  }
  std::ranges::copy(facts_of(*order.model), std::back_inserter(facts));
  return facts;
}

Report everywhere(Transport& transport, const Report& report) {
  if (transport.size() == 1) return report;
  Bytes bytes = to_bytes(report);
  transport.broadcast(bytes);
  return report_from_bytes(bytes);
}

}  // namespace

Stored open_stored(Transport& transport, const std::string& path) {
  require_agreement(transport, {{"the file to resume", path}});
  Stored stored;
  together(transport, [&] {
    if (transport.rank() != 0) return;
    load_result(path);  // a wrong file is named as such, and not locked
    stored.file = std::make_unique<ResultFile>(path, ResultFile::Mode::continued);
    stored.record = load_result(path);
    if (stored.record.report.command != "run") {
      throw InputError(fmt::format("{}: holds the result of {}, and only a run can be resumed", path,
                                   stored.record.report.command));
    }
  });
  stored.record.report = everywhere(transport, stored.record.report);
  return stored;
}

Settings resumed_settings(const Settings& stored, const Settings& changes) {
  Settings settings = stored;
  if (changes.eps || changes.rel_eps || !changes.named_eps.empty()) {
    settings.eps = changes.eps;
    settings.named_eps = changes.named_eps;
    settings.rel_eps = changes.rel_eps;
    if (!same_goal(settings, stored)) settings.budget.reset();
  }
  if (changes.budget) settings.budget = changes.budget;
  if (changes.max_level) settings.max_level = changes.max_level;
  if (changes.pilot_limit) settings.pilot_limit = changes.pilot_limit;
  if (changes.min_samples) settings.min_samples = changes.min_samples;
  // Samples that have been seen can no longer be part of a plan fixed in advance.
  if (!same_goal(settings, stored) && settings.plan == PlanKind::frozen) {
    settings.plan = PlanKind::adaptive;
    settings.safety.reset();
  }
  settings.threads = changes.threads;
  settings.timeline = changes.timeline;
  return settings;
}

Job::Job(Order order, Transport& transport)
    : order_(std::move(order)),
      transport_(transport),
      engine_(*order_.model, order_.name, order_.settings, order_.options.command, transport) {
  if (transport.size() > 1) require_agreement(transport, facts_of(order_));
  together(transport, [&] {
    const RunOptions& options = order_.options;
    if (order_.stored)
      checkpoint_every_ = order_.stored->record.checkpoint.checkpoint_every.value_or(checkpoint_every_);
    checkpoint_every_ = options.checkpoint_every.value_or(checkpoint_every_);
    require_in_range("checkpoint-every", checkpoint_every_, positive);
    if (options.time_limit) require_in_range("time-limit", *options.time_limit, positive);
    if (transport.rank() != 0) return;

    using Mode = ResultFile::Mode;
    if (order_.stored) {
      file_ = std::move(order_.stored->file);
    } else if (options.out) {
      file_ = std::make_unique<ResultFile>(*options.out, options.overwrite ? Mode::replacing : Mode::fresh);
    } else if (order_.numbered_file) {
      file_ = std::make_unique<ResultFile>(order_.name + ".h5", Mode::numbered);
    }
    if (file_) identity_ = model_identity(order_.model_options, order_.parameters);
  });
}

Report Job::save(Record record) {
  record.report.model = order_.name;
  record.report.parameters = order_.parameters;
  record.report.command_line = order_.command_line;
  reword_warnings(record.report, order_.route);
  record.checkpoint.model_identity = identity_;
  record.checkpoint.checkpoint_every = checkpoint_every_;
  has_saved_ = true;
  const Stopwatch saving;
  try {
    if (file_) file_->save(record);
  } catch (const std::system_error&) {
    unsaved_ = std::current_exception();
  }
  save_seconds_ = saving.seconds();
  return std::move(record.report);
}

void Job::rethrow_unsaved() const {
  if (unsaved_) std::rethrow_exception(unsaved_);
}

std::optional<std::string> Job::saved_path() const {
  return file_ && file_->holds_this_run() ? std::optional(file_->path().string()) : std::nullopt;
}

std::vector<Warning> Job::notes() const {
  std::vector<Warning> notes;
  if (!unchecked_levels_.empty()) {
    notes.push_back(
        {"levels-unchecked",
         fmt::format("{}, so its dear levels ({}) were not computed again far enough to show a change",
                     identity_.empty() || identity_ != order_.stored->record.checkpoint.model_identity
                         ? "the model may have changed, but the time limit is short"
                         : "the model's options and the files that they name are as they were",
                     fmt::join(unchecked_levels_, ", "))});
  }
  if (file_ && !file_->lost_path().empty()) {
    notes.push_back({"file-taken", fmt::format("another run wrote {} meanwhile, so this one is in {}",
                                               file_->lost_path().string(), file_->path().string())});
  }
  return notes;
}

std::optional<Report> Job::restore(const std::function<void(const Progress&)>& stop_if_asked) {
  Report earlier = order_.stored->record.report;
  const bool retargeted = !same_goal(order_.settings, earlier.options);
  const bool seems_unchanged =
      !identity_.empty() && identity_ == order_.stored->record.checkpoint.model_identity;
  reword_warnings(earlier, order_.route);
  try {
    unchecked_levels_ = engine_.restore(order_.stored->record, retargeted,
                                        {seems_unchanged, order_.options.time_limit}, stop_if_asked);
  } catch (const Stop&) {
    earlier.status = "stopped";
    return earlier;
  }
  const bool finished = !retargeted && (earlier.status == "converged" || earlier.status == "unmet");
  return finished ? std::optional(earlier) : std::nullopt;
}

Report Job::lead(const Observer& observe) {
  const RunOptions& options = order_.options;
  const auto stop_if_asked = [&](const Progress& progress) {
    const bool out_of_time =
        options.time_limit && clock_.seconds() + 2 * save_seconds_ + 0.05 >= *options.time_limit;
    if (observe(progress) || progress.asked_to_stop || out_of_time) throw Stop();
  };
  if (const auto unchanged = order_.stored ? restore(stop_if_asked) : std::nullopt) return *unchanged;

  const bool checkpoints = file_ && options.command == Command::run;
  // The first one comes early, so that even a run killed in its pilot can be resumed.
  double next_save = std::min(checkpoint_every_, 1.0);
  try {
    return save(engine_.lead([&](const Progress& progress) {
      stop_if_asked(progress);
      if (!checkpoints || progress.seconds < next_save) return;
      save(engine_.snapshot("running"));
      rethrow_unsaved();
      next_save = progress.seconds + save_seconds_ + std::max(checkpoint_every_, save_seconds_);
    }));
  } catch (const Stop&) {
    if (!checkpoints) file_.reset();
    return save(engine_.snapshot("stopped"));
  } catch (const SampleFailure& failure) {
    if (checkpoints) keep_failed_run(failure);
    throw;
  } catch (const RanksDiffer& cause) {
    if (has_saved_) discard_mixed_samples(cause);
    throw;
  }
}

void Job::discard_mixed_samples(const RanksDiffer& cause) {
  if (order_.stored) return file_->save(order_.stored->record);
  Record record = engine_.snapshot("failed");
  record.report.outputs.clear();
  record.report.levels.clear();
  record.report.history.clear();
  record.report.warnings = {{"model-failed", cause.what()}};
  record.checkpoint = {};
  save(std::move(record));
}

void Job::keep_failed_run(const SampleFailure& failure) {
  Record record = engine_.snapshot("failed");
  record.report.warnings = {{"model-failed", failure.what()}};
  file_->spare_other_results();
  save(std::move(record));
}

Report Job::run_everywhere(const Observer& observe) {
  Report report;
  together(transport_, [&] {
    if (transport_.rank() != 0) return engine_.serve([&] { return observe({}); });
    std::exception_ptr failure;
    try {
      report = lead(observe);
      rethrow_unsaved();
    } catch (...) {
      failure = std::current_exception();
    }
    engine_.dismiss(Seconds(std::numeric_limits<double>::infinity()));
    if (failure) std::rethrow_exception(failure);
  });
  return everywhere(transport_, report);
}

}  // namespace telescope
