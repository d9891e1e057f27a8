// The value of learning Y before choosing between three treatments: E[max_d E[f_d | Y]] − max_d E[f_d].
#include <algorithm>
#include <telescope/nested.hpp>
#include <telescope/run.hpp>

using namespace telescope;

std::unique_ptr<Model> make(const Parameters& /*none*/) {
  const auto outer = [](auto& random) { return random.normal(); };
  const auto inner = [](double y, auto& random) {
    const auto z = random.normal();
    return std::array{0.0 * z, y + z, exp(z - 0.5) - y - 2.0};  // the best mean without Y is 0
  };
  return nested_model(outer, inner, Measure::mean_of([](auto means) { return std::ranges::max(means); }));
}

int main(int argc, char** argv) {
  return command_line(argc, argv, {{"information", "the value of information", "--eps 0.001", {}, make}});
}
