#include <pybind11/stl.h>

#include <algorithm>
#include <optional>
#include <string>

#include "python_model.hpp"
#include "random.hpp"
#include "telescope/nested.hpp"

namespace telescope {
namespace {

// Enough to hide the interpreter, and few enough for the cache.
constexpr std::size_t samples_a_call = 1 << 14;

/// A block's scenarios: one row, or several.
struct Scenarios {
  [[nodiscard]] std::vector<std::size_t> shape(std::size_t size) const {
    return rows ? std::vector{*rows, size} : std::vector{size};
  }

  std::vector<double> numbers;
  std::optional<std::size_t> rows;
};

class PythonNest : public Nest {
 public:
  explicit PythonNest(std::shared_ptr<Callee> callee) : callee_(std::move(callee)) {
    means = callee_->model().attr("means").cast<std::size_t>();
    pace = {2048, 256, 1 << 20};
    thread_safe = false;
  }

  void interrupt() const override { callee_->interrupt(); }

  [[nodiscard]] InnerSampler draw(Block& block) const override {
    const Callee::Visit visit;
    const LentRandom random(PythonRandom::of(block));
    return [this, &block, scenarios = draw_scenarios(block, random)](InnerOrder order) {
      const Callee::Visit visit;
      const std::size_t together = std::max<std::size_t>(samples_a_call / (order.packs * pack_size), 1);
      for (std::span rest = order.scenarios; !rest.empty(); rest = rest.subspan(order.scenarios.size())) {
        order.scenarios = rest.first(std::min(together, rest.size()));
        add_inner(block, scenarios, order);
      }
    };
  }

  [[nodiscard]] bool value_once(Block& block, std::span<double> values) const override {
    const Callee::Visit visit;
    const LentRandom random(PythonRandom::of(block));
    const Scenarios scenarios = draw_scenarios(block, random);
    const auto& rows_drawn = random.object.cast<const PythonRandom&>().rows_drawn;
    const auto by_outer = rows_drawn;
    const py::array_t<double> given(scenarios.shape(block.size()), scenarios.numbers.data());
    std::copy_n(call_inner(given, random, block.size(), block).data(), values.size(), values.begin());
    return rows_drawn == by_outer;
  }

 private:
  [[nodiscard]] Scenarios draw_scenarios(const Block& block, const LentRandom& random) const {
    const py::object drawn = callee_->call("outer", py::make_tuple(random.object), block.first());
    const py::array array = py::array::ensure(drawn);
    const auto rows = array && array.ndim() == 2 ? std::optional<std::size_t>(array.shape(0)) : std::nullopt;
    const Numbers numbers = to_rows(drawn, rows.value_or(1), block.size(), false, "outer", block.first());
    return {{numbers.data(), numbers.data() + numbers.size()}, rows};
  }

  [[nodiscard]] Numbers call_inner(const py::array& scenarios, const LentRandom& random, std::size_t size,
                                   const Block& block) const {
    return to_rows(callee_->call("inner", py::make_tuple(scenarios, random.object), block.first()), means,
                   size, false, "inner", block.first());
  }

  // One call for all the order's inner samples, with each scenario repeated for each of its own.
  void add_inner(const Block& block, const Scenarios& scenarios, const InnerOrder& order) const {
    const std::size_t each = order.packs * pack_size, size = each * order.scenarios.size();
    py::array_t<double> repeated(scenarios.shape(size));
    double* to = repeated.mutable_data();
    for (std::size_t row = 0; row < scenarios.rows.value_or(1); ++row) {
      for (const std::uint32_t at : order.scenarios)
        to = std::fill_n(to, each, scenarios.numbers[row * block.size() + at]);
    }
    const auto source = [&](Variate variate, std::uint64_t first_row, std::size_t rows, double* out) {
      Stream stream(block.key(), variate, order.substream);
      for (std::uint64_t row = first_row; row < first_row + rows; ++row) {
        for (const std::uint32_t at : order.scenarios) {
          stream.start(block.first() + at, row * order.packs);
          for (std::size_t pack = 0; pack < order.packs; ++pack)
            out = std::copy_n(stream.next(), pack_size, out);
        }
      }
    };
    const LentRandom random({source, size});
    const Numbers values = call_inner(repeated, random, size, block);
    vectorised([&]<class Real>() {
      const double* from = values.data();
      for (std::size_t k = 0; k < means; ++k) {
        for (const std::uint32_t at : order.scenarios) {
          add_packs<Real, 1>(order, &order.sums[at * means + k],
                             [&] { return std::array{Real::load(std::exchange(from, from + pack_size))}; });
        }
      }
    });
  }

  std::shared_ptr<Callee> callee_;
};

Measure measure_of(const std::shared_ptr<Callee>& callee) {
  const py::object& model = callee->model();
  if (!model.attr("function").is_none()) {
    return {Measure::Kind::function, 0, [callee](std::span<const double> means, std::span<double> values) {
              const Callee::Visit visit;
              const py::array_t<double> rows({means.size() / values.size(), values.size()}, means.data());
              const py::object result = callee->call("function", py::make_tuple(rows), 0);
              std::copy_n(to_rows(result, 1, values.size(), false, "function's", 0).data(), values.size(),
                          values.begin());
            }};
  }
  const auto measure = model.attr("measure").cast<std::string>();
  if (measure == "probability") return Measure::probability(model.attr("threshold").cast<double>());
  return (measure == "var" ? Measure::value_at_risk
                           : Measure::expected_shortfall)(model.attr("tail").cast<double>());
}

}  // namespace

std::unique_ptr<Model> python_nested_model(const std::shared_ptr<Callee>& callee) {
  return nested_model(std::make_shared<PythonNest>(callee), measure_of(callee));
}

}  // namespace telescope
