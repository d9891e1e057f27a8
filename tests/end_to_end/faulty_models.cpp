// A program whose model goes wrong on one chosen sample.
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <stdexcept>
#include <telescope/function.hpp>
#include <telescope/run.hpp>
#include <thread>

using namespace telescope;

namespace {

std::unique_ptr<Model> make_faulty(const Parameters& parameters) {
  const double shift = std::getenv("SHIFT") != nullptr ? 1 : 0;  // NOLINT(concurrency-mt-unsafe)
  const auto sample = [fault = parameters.text("fault"), shift](int level, Sample<double>& random) {
    const double z = random.normal() + shift;
    const bool struck = fault != "none" && level == 1 && random.index() == 777;
    if (struck && fault == "throw") throw std::runtime_error("the mesh is inside out");
    if (struck && fault == "hang") std::this_thread::sleep_for(std::chrono::hours(1));
    return std::pair{struck ? NAN : z * (1 + std::exp2(-level)), z * (1 + std::exp2(1 - level))};
  };
  return function_model(sample, {.pace = quick_samples});
}

}  // namespace

int main(int argc, char** argv) {
  return command_line(
      argc, argv, {{"faulty", "", "", {choice("fault", {"nan", "throw", "hang", "none"}, "")}, make_faulty}});
}
