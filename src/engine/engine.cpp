#include "engine/engine.hpp"

#include <unistd.h>

#include <array>
#include <string>
#include <vector>

#include "estimator/estimator.hpp"
#include "random/targets.hpp"
#include "runtime/scheduler.hpp"
#include "runtime/worker.hpp"
#include "telescope/run.hpp"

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

Report lead(const Goal& goal, Command command, Transport& transport, Crew& crew, const std::vector<Member>& members,
            const std::function<void(const Progress&)>& observe) {
  const Stopwatch stopwatch;
  int workers = 0;
  for (const Member& member : members) workers += member.threads;
  Pool pool(*goal.model, workers, goal.settings.unit_seconds);
  Scheduler scheduler(transport, crew, pool, members, [&] {
    if (observe) observe({stopwatch.seconds(), pool.seconds_left() / workers, pool.has_forecast()});
  });

  Report report = estimate(goal, command, scheduler);
  report.command = name_of(command);
  report.seed = goal.settings.seed;
  report.options = goal.settings;
  report.options.safety = goal.safety;
  report.options.threads = members.front().threads;
  report.options.pilot = goal.settings.pilot.value_or(goal.traits.pace.pilot);
  report.options.pilot_limit = goal.settings.pilot_limit.value_or(goal.traits.pace.pilot_limit);
  report.workers = workers;
  report.worker_timing = scheduler.timing();
  report.wall_seconds = stopwatch.seconds();
  report.efficiency = pool.seconds_spent() / (workers * report.wall_seconds);
  report.version = TELESCOPE_VERSION;
  report.vectors = vector_instructions();
  return report;
}

}  // namespace

std::optional<Report> conduct(const Model& model, const Settings& settings, Command command, Transport& transport,
                              const std::function<void(const Progress&)>& observe) {
  const int fair_threads = fair_thread_count(transport);
  const int threads = settings.threads.value_or(fair_threads);
  std::optional<Goal> goal;
  std::optional<Crew> crew;
  together(transport, [&] {
    vector_instructions();  // a bad TELESCOPE_VECTORS is bad input, not a failed sample
    goal.emplace(model, settings, command);
    crew.emplace(model, settings.seed, threads);
  });

  const std::vector<Member> members = gather_members(transport, threads);
  std::optional<Report> report;
  together(transport, [&] {
    if (transport.rank() != 0) return serve(transport, *crew);
    report = lead(*goal, command, transport, *crew, members, observe);
  });
  return report;
}

Report run(const Model& model, const Settings& settings, Command command) {
  Transport alone;
  return *conduct(model, settings, command, alone, {});
}

}  // namespace telescope
