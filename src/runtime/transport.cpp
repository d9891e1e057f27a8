#include "runtime/transport.hpp"

#include <sched.h>

#include <algorithm>
#include <exception>
#include <stdexcept>

#include "telescope/error.hpp"

namespace telescope {

void together(Transport& transport, const std::function<void()>& step) {
  Bytes failure;  // a letter for the kind, then the message
  std::exception_ptr own;
  try {
    step();
  } catch (const std::exception& error) {
    own = std::current_exception();
    const bool input = dynamic_cast<const InputError*>(&error) != nullptr;
    const bool model = dynamic_cast<const ModelError*>(&error) != nullptr;
    failure.append(1, input ? 'i' : model ? 'm' : 'x').append(error.what());
  }

  const std::vector<Bytes> failures = transport.gather(failure);
  const auto lowest = std::ranges::find_if_not(failures, &Bytes::empty);
  Bytes agreed = lowest == failures.end() ? "" : *lowest;
  transport.broadcast(agreed);

  if (agreed.empty()) return;
  if (agreed == failure) std::rethrow_exception(own);
  if (agreed[0] == 'i') throw InputError(agreed.substr(1));
  if (agreed[0] == 'm') throw ModelError(agreed.substr(1));
  throw std::runtime_error(agreed.substr(1));
}

int fair_thread_count(Transport& transport) {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<int> users(CPU_SETSIZE);
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) users[cpu] = CPU_ISSET(cpu, &allowed) ? 1 : 0;
  transport.sum_on_node(users);

  double share = 0;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) share += CPU_ISSET(cpu, &allowed) ? 1.0 / users[cpu] : 0;
  return std::max(1, static_cast<int>(share + 1e-6));
}

}  // namespace telescope
