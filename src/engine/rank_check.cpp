#include "engine/rank_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "engine/agreement.hpp"
#include "engine/witness.hpp"

namespace telescope {
namespace {

constexpr std::uint64_t first_trial_id = std::uint64_t{1} << 63;  // the pool counts from 0

// The comparisons may take this long, and then this share of the run. They change no result.
constexpr double free_seconds = 0.1, share_of_run = 0.01;
// However slow the model, they may have this share of the cost that the first round gives each worker.
constexpr double share_of_first_round = 0.125;
// A term's comparisons start with one block of this size. Single samples double until they are as many.
constexpr std::uint64_t first_block = 32, growth = 8;
// Two payoffs of 0 show nothing. So whatever it costs, they go on until the values vary, or up to this many.
constexpr std::uint64_t most_alike_samples = 16;
// Values vary rarely above this kurtosis. Then this many events are compared, since two indicators of
// different events agree in many of them.
constexpr double rare_kurtosis = 8;
constexpr int enough_events = 16;
// What rank 0 spends on each rank's unit and reply.
constexpr double seconds_to_serve = 20e-6;
// They stop at the cost of this many of the coarsest samples.
constexpr double most_samples = 2048;

// A solver need not repeat its last bits, nor what lies within its own tolerance. So values may differ by a
// hundredth of the error wanted, kept between these shares of their size.
constexpr double share_of_target = 0.01, least_tolerance = 1e-9, most_tolerance = 1e-4;

// Not rank 0, since the root of a broadcast need not wait.
constexpr int lone_rank = 1;
// One late answer may be a busy node.
constexpr int lone_attempts = 2;

/// How long to wait for samples that took this long elsewhere.
double patience(double seconds) { return 1 + 3 * seconds; }

/// Whether the values hold too few events to tell two models apart. About m2² / m4 of them make the variance.
bool shows_little(const Moments& values) {
  const double events = values.m4 > 0 ? values.m2 * values.m2 / values.m4 : 0;
  return events < enough_events && rare_kurtosis * events <= static_cast<double>(values.count);
}

}  // namespace

void RankCheck::expect(const std::vector<Request>& requests, const std::function<void()>& tick) {
  if (ranks_ == 1) return;
  for (const Request& request : requests) {
    if (request.series.purpose == Purpose::study && request.samples > 0) compare_training(request, tick);
    if (request.series.purpose == Purpose::study || request.series.is_ahead() || request.samples == 0)
      continue;
    const Term term = request.series.term;
    auto subject = std::ranges::find(subjects_, term, [](const Subject& s) { return s.request.series.term; });
    if (subject == subjects_.end()) subject = subjects_.insert(subject, {{{request.series.purpose, term}}});
    subject->request.samples = std::max(subject->request.samples, request.samples);
    subject->request.tuning = {.lesson = request.tuning.lesson, .sobol = request.tuning.sobol};
  }
  if (first_term_) return;

  for (const Subject& subject : subjects_) {
    const double cost =
        static_cast<double>(subject.request.samples) * goal_.model->cost(subject.request.series.term);
    free_cost_ += share_of_first_round * cost / workers_;
  }
  while (Subject* subject = affordable()) {
    const bool is_new = subject->compared == 0;
    const std::size_t trial = open_everywhere(*subject);
    const bool all_answered = wait_for_all(trial, tick);
    if (all_answered && (is_new || trials_[trial].differing)) require_independence(trial, tick);
    require_same_answers();
    if (!all_answered) return;
  }
}

/// What a model learns may be all of its result. Its first round is always compared, on one batch.
void RankCheck::compare_training(const Request& request, const std::function<void()>& tick) {
  const bool is_first = request.series.term.level == 0;
  if (gave_up_ || (!is_first && seconds_spent_ > share_of_run * now())) return;
  const std::size_t trial = open({0, request.series, 0, 1, 1, false, request.tuning});
  seconds_spent_ += seconds_to_serve * ranks_;
  for (int rank = 0; rank < ranks_; ++rank) link_.send(rank, {trials_[trial].unit});
  if (!is_first) return;
  if (wait_for_all(trial, tick)) require_independence(trial, tick);
  require_same_answers();
}

void RankCheck::send(int rank, const std::vector<Unit>& units) {
  for (const Unit& unit : units) {
    const Subject* subject = subject_of(unit);
    if (subject != nullptr && shows_little(subject->seen)) watched_[unit.id] = unit;
  }
  link_.send(rank, units);
}

void RankCheck::repeat_if_telling(int rank, const Reply& reply) {
  auto watched = watched_.extract(reply.id);
  if (watched.empty() || gave_up_ || !reply.failure.empty()) return;
  Subject& subject = *subject_of(watched.mapped());
  const Statistics statistics = total(reply);
  const Moments values = values_of(statistics);
  // A unit of equal values tells something only if they lie far from the usual one.
  const bool varies = values.m2 > 0 || (subject.seen.count > 0 && std::abs(values.mean - subject.seen.mean) >
                                                                      std::sqrt(subject.seen.variance()));
  if (!varies || !shows_little(subject.seen) || subject.repeats >= enough_events) return;
  const bool is_required = subject.request.series.term == first_term_ ||
                           std::ranges::none_of(subjects_, [](const Subject& s) { return s.seen.m2 > 0; });
  if (!is_required && !has_time_for(reply.seconds)) return;

  ++subject.repeats;
  subject.seen.merge(values);
  seconds_spent_ += reply.seconds + seconds_to_serve * ranks_;
  Trial& trial = trials_[open(std::move(watched.mapped()))];
  trial.is_repeat = true;
  trial.answered[rank] = true;
  trial.first = {rank, statistics};
  trial.seconds = reply.seconds;
  for (int other = 0; other < ranks_; ++other) {
    if (other != rank) link_.send(other, {trial.unit});
  }
}

bool RankCheck::finish(const std::function<void()>& tick) {
  watched_.clear();
  bool is_first = true;
  for (std::size_t index = 0; index < trials_.size(); ++index) {
    if (!trials_[index].is_repeat && trials_[index].unit.series.purpose != Purpose::study) continue;
    const bool all_answered = wait_for_all(index, tick);
    require_same_answers();
    if (!all_answered) return !(is_first && trials_[index].is_repeat);
    is_first = is_first && !trials_[index].is_repeat;
  }
  return true;
}

std::vector<Delivery> RankCheck::receive() {
  if (trials_.empty()) return link_.receive();
  listen();
  require_same_answers();
  if (Subject* subject = trials_.back().first ? affordable() : nullptr) open_everywhere(*subject);
  return std::exchange(held_, {});
}

std::uint64_t RankCheck::next_count(const Subject& subject) const {
  const std::uint64_t first = goal_.traits.pace.leaf == 1 ? 1 : first_block;
  const std::uint64_t grown = (subject.compared < first_block ? 2 : growth) * subject.compared;
  return std::min(std::max(first, grown), std::bit_floor(subject.request.samples));
}

/// A block that grows is computed again, but single samples need not be.
std::uint64_t RankCheck::next_first(const Subject& subject) const {
  return goal_.traits.pace.leaf == 1 ? subject.compared : 0;
}

double RankCheck::next_cost(const Subject& subject) const {
  return static_cast<double>(next_count(subject) - next_first(subject)) *
         goal_.model->cost(subject.request.series.term);
}

/// Null for the units of a training or a tuning, whose values are not the outputs.
RankCheck::Subject* RankCheck::subject_of(const Unit& unit) {
  if (unit.tuning.use != Tuning::Use::estimate || unit.series.is_ahead()) return nullptr;
  const auto found =
      std::ranges::find(subjects_, unit.series.term, [](const Subject& s) { return s.request.series.term; });
  return found == subjects_.end() ? nullptr : &*found;
}

/// The fine values of the first output with a target.
Moments RankCheck::values_of(const Statistics& statistics) const {
  const std::size_t output = goal_.targets.empty() ? 0 : goal_.targets[0].output;
  return statistics.outputs.empty() ? Moments{} : statistics.outputs[output].fine;
}

bool RankCheck::has_time_for(double seconds) const {
  return seconds_spent_ + seconds <= free_seconds + share_of_run * now();
}

RankCheck::Subject* RankCheck::affordable() {
  if (gave_up_) return nullptr;
  for (Subject& subject : subjects_) {
    const bool was_first = subject.request.series.term == first_term_;
    if (was_first && subject.compared < most_alike_samples && next_count(subject) > subject.compared &&
        subject.seen.m2 == 0)
      return &subject;
  }
  const double most_cost = most_samples * goal_.model->cost(Term::alone(goal_.first));
  Subject* cheapest = nullptr;
  for (Subject& subject : subjects_) {
    if (subject.compared > 0 && (next_count(subject) <= subject.compared || next_cost(subject) > most_cost))
      continue;
    if (cheapest == nullptr || next_cost(subject) < next_cost(*cheapest)) cheapest = &subject;
  }
  if (cheapest == nullptr || next_cost(*cheapest) <= free_cost_) return cheapest;
  return has_time_for(seconds_a_cost_ * next_cost(*cheapest)) ? cheapest : nullptr;
}

std::size_t RankCheck::open(Unit unit) {
  unit.id = first_trial_id + trials_.size();
  trials_.push_back({std::move(unit), std::vector<bool>(ranks_)});
  return trials_.size() - 1;
}

std::size_t RankCheck::open_everywhere(Subject& subject) {
  const Request& request = subject.request;
  const std::uint64_t first = next_first(subject);
  first_term_ = first_term_.value_or(request.series.term);
  free_cost_ -= next_cost(subject);
  seconds_spent_ += seconds_to_serve * ranks_;
  subject.compared = next_count(subject);
  const std::uint64_t leaf = leaf_size(*goal_.model, request.series.term);
  const std::size_t trial =
      open({0, request.series, first, subject.compared - first, leaf, false, request.tuning});
  for (int rank = 0; rank < ranks_; ++rank) link_.send(rank, {trials_[trial].unit});
  return trial;
}

void RankCheck::listen() {
  const auto is_answer = [](const Reply& reply) { return reply.id >= first_trial_id; };
  for (Delivery& delivery : link_.receive()) {
    for (const Reply& reply : delivery.replies) {
      if (is_answer(reply)) record(delivery.rank, reply);
      if (!is_answer(reply)) repeat_if_telling(delivery.rank, reply);
    }
    std::erase_if(delivery.replies, is_answer);
    if (!delivery.replies.empty()) held_.push_back(std::move(delivery));
  }
}

void RankCheck::record(int rank, const Reply& reply) {
  Trial& trial = trials_.at(reply.id - first_trial_id);
  trial.answered[rank] = true;
  trial.seconds = std::max(trial.seconds, reply.seconds);
  Answer answer{rank, reply.failure.empty() ? total(reply) : Statistics{},
                trial.unit.series.purpose == Purpose::study};
  if (rank == lone_rank) trial.of_lone_rank = answer;
  if (!trial.first) {
    // A first call may take long to load a solver, which the run would have had to do anyway.
    if (trial.unit.id > first_trial_id) seconds_spent_ += reply.seconds;
    if (Subject* subject = subject_of(trial.unit)) {
      const double cost = static_cast<double>(trial.unit.count) * goal_.model->cost(trial.unit.series.term);
      seconds_a_cost_ = reply.seconds / cost;
      subject->seen.merge(values_of(answer.statistics));
    }
  }
  if (!trial.first || trial.first->statistics.outputs.empty()) {
    trial.first = std::move(answer);
  } else if (!trial.differing && !difference(*trial.first, answer).empty()) {
    trial.differing = std::move(answer);
  }
}

/// False where a rank has stalled. It is compared when it wakes.
bool RankCheck::wait_for_all(std::size_t index, const std::function<void()>& tick) {
  const Trial& trial = trials_[index];
  for (const Stopwatch clock; std::ranges::count(trial.answered, false) > 0;) {
    if (trial.first && clock.seconds() > 3 * patience(trial.seconds)) return false;
    tick();
    listen();
  }
  return true;
}

/// One rank repeats alone what all have just done together. A solver that calls a collective cannot: it ends
/// only once the others join in, which they then do, so that no rank is left hanging.
void RankCheck::require_independence(std::size_t together, const std::function<void()>& tick) {
  for (int attempt = 0; attempt < lone_attempts; ++attempt) {
    const std::size_t index = open(trials_[together].unit);
    const Trial& alone = trials_[index];
    link_.send(lone_rank, {alone.unit});
    for (const Stopwatch clock; !alone.first && clock.seconds() < patience(trials_[together].seconds);) {
      tick();
      listen();
    }
    if (alone.first) {
      gave_up_ = !difference(trials_[together].of_lone_rank, *alone.first).empty();
      return;
    }
    for (int rank = 0; rank < ranks_; ++rank) {
      if (rank != lone_rank) link_.send(rank, {alone.unit});
    }
    if (!wait_for_all(index, tick)) return;
  }
  throw RanksDiffer(fmt::format(
      "the model waits for other ranks: alone, rank {} could not finish a sample until the others ran it "
      "too. Each rank computes different samples, so a solver that communicates over MPI_COMM_WORLD would "
      "mix them, or hang. Give the solver MPI_COMM_SELF. In Python, a solver that needs all the ranks can "
      "keep them: pass comm=MPI.COMM_SELF, and the ranks take the same samples in step",
      lone_rank));
}

/// Nothing where they agree.
std::string RankCheck::difference(const Answer& a, const Answer& b) const {
  if (a.statistics.outputs.empty() || b.statistics.outputs.empty()) return "";
  if (a.is_training && !same_sums(a.statistics.sums, b.statistics.sums, most_tolerance))
    return fmt::format("rank {} has other sums than rank {}", a.rank, b.rank);
  for (std::size_t k = 0; k < std::min(a.statistics.outputs.size(), b.statistics.outputs.size()); ++k) {
    const OutputMoments& ours = a.statistics.outputs[k];
    const OutputMoments& theirs = b.statistics.outputs[k];
    const auto target = std::ranges::find(goal_.targets, k, &Target::output);
    for (const auto side : {&OutputMoments::fine, &OutputMoments::coarse}) {
      const double size = size_of(ours.*side);
      double tolerance = most_tolerance * size;
      if (target != goal_.targets.end() && size > 0) {
        const double wanted = std::min(target->eps, target->rel_eps * size);
        tolerance = std::clamp(share_of_target * wanted, least_tolerance * size, tolerance);
      }
      if (distance(ours.*side, theirs.*side) <= tolerance) continue;
      return fmt::format("'{}' has the mean {:.9g} on rank {}, and {:.9g} on rank {}",
                         goal_.traits.outputs[k].name, (ours.*side).mean, a.rank, (theirs.*side).mean,
                         b.rank);
    }
  }
  return "";
}

void RankCheck::require_same_answers() const {
  for (const Trial& trial : trials_) {
    if (gave_up_ || !trial.first || !trial.differing) continue;
    const auto [lower, higher] = std::minmax(
        *trial.first, *trial.differing, [](const Answer& a, const Answer& b) { return a.rank < b.rank; });
    throw RanksDiffer(fmt::format(
        "the ranks have different models: in the same samples of {}, {}. Ranks share one "
        "job, so a model must not depend on its rank through a captured value, a file, random "
        "numbers of its own or MPI_COMM_WORLD. If they are meant to differ, {}",
        lower.is_training ? "their training" : fmt::format("level {}", trial.unit.series.term.level),
        difference(lower, higher), separate_jobs));
  }
}

}  // namespace telescope
