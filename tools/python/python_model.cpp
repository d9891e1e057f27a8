#include "python_model.hpp"

#include <fmt/format.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>

#include "random.hpp"
#include "telescope/error.hpp"
#include "telescope/multi_index.hpp"

namespace telescope {
namespace {

// Blocks large enough to hide the interpreter, and a pilot small enough for a model that turns out slow.
constexpr Pace numpy_samples{1 << 15, 32, 1 << 22};

ModelTraits traits_of(const py::object& model) {
  ModelTraits traits{.outputs = {},
                     .pace = model.attr("slow").cast<bool>() ? slow_samples : numpy_samples,
                     .last_level = model.attr("last_level").cast<int>(),
                     .top_is_exact = model.attr("top_is_exact").cast<std::optional<bool>>().value_or(false),
                     .weak_order = model.attr("declared_order").cast<std::optional<double>>(),
                     .thread_safe = model.attr("threads").cast<int>() > 1};
  for (const std::string& name : model.attr("outputs").cast<std::vector<std::string>>())
    traits.outputs.push_back({name});
  return traits;
}

/// The least and the greatest value of any output, where the model declares them.
using Bounds = std::optional<std::pair<double, double>>;

std::optional<double> rare_event_bound_within(const Bounds& bounds, double chance) {
  return bounds ? std::optional((bounds->second - bounds->first) * chance) : std::nullopt;
}

void store(const py::handle& values, Block& block, bool fine, const Bounds& bounds) {
  const std::size_t outputs = block.shape().outputs, size = block.size();
  const Numbers numbers = to_rows(values, outputs, size, size == 1, fine ? "fine" : "coarse", block.first());
  for (std::size_t i = 0; bounds && i < outputs * size; ++i) {
    const double value = numbers.data()[i];
    if (value < bounds->first || value > bounds->second) {
      throw SampleError(block.first() + i % size,
                        fmt::format("its {} value {} is outside bounds=({}, {})", fine ? "fine" : "coarse",
                                    value, bounds->first, bounds->second));
    }
  }
  for (std::size_t k = 0; k < outputs; ++k)
    std::copy_n(numbers.data() + k * size, size, (fine ? block.fine(k) : block.coarse(k)).begin());
}

class PythonModel : public Model {
 public:
  explicit PythonModel(std::shared_ptr<Callee> callee)
      : callee_(std::move(callee)),
        traits_(traits_of(callee_->model())),
        costs_(callee_->model().attr("level_costs")().cast<std::vector<double>>()),
        bounds_(callee_->model().attr("bounds").cast<Bounds>()) {}

  [[nodiscard]] ModelTraits traits() const override { return traits_; }
  [[nodiscard]] double cost(Term term) const override {
    return costs_.empty() ? Model::cost(term)
                          : costs_.at(term.level) + (term.coupled() ? costs_.at(term.coarse) : 0);
  }
  [[nodiscard]] std::optional<double> rare_event_bound(std::size_t /*output*/, double chance) const override {
    return rare_event_bound_within(bounds_, chance);
  }
  void interrupt() const override { callee_->interrupt(); }

  void sample(Block& block) const override {
    const Callee::Visit visit;
    call(block);
    if (block.term().coupled() && !std::exchange(order_checked_, true)) check_order(block);
  }

 private:
  // The wrong order turns every correction round, which the telescoping check sees only at a tight target.
  void check_order(Block& block) const {
    // A few values of a discrete output could agree by chance.
    const std::span fine = block.fine(), coarse = block.coarse();
    if (std::inner_product(fine.begin(), fine.end(), coarse.begin(), 0, std::plus(), std::not_equal_to()) < 8)
      return;
    Block& alone = block.inner(block.shape(), Term::alone(block.term().level));
    call(alone);
    if (std::ranges::equal(alone.fine(), coarse))
      throw SampleError(block.first(), "it returns (coarse, fine), and must return (fine, coarse)");
  }

  void call(Block& block) const {
    const LentRandom random(PythonRandom::of(block));
    const py::object result =
        callee_->call("function", py::make_tuple(block.term().level, random.object), block.first());
    if (!(py::isinstance<py::tuple>(result) || py::isinstance<py::list>(result)) || py::len(result) != 2) {
      throw SampleError(
          block.first(),
          "it must return the pair (fine, coarse); coarse may be None where random.coupled is false");
    }
    store(result[py::int_(0)], block, true, bounds_);
    if (block.term().coupled()) store(result[py::int_(1)], block, false, bounds_);
  }

  std::shared_ptr<Callee> callee_;
  ModelTraits traits_;
  std::vector<double> costs_;
  Bounds bounds_;
  mutable bool order_checked_ = false;  // the GIL guards it
};

class PythonGrids : public MultiIndexModel {
 public:
  explicit PythonGrids(std::shared_ptr<Callee> callee)
      : MultiIndexModel(traits_of(callee->model()),
                        callee->model().attr("growth").cast<std::vector<double>>()),
        callee_(std::move(callee)),
        directions_(static_cast<std::ptrdiff_t>(traits().directions)),
        bounds_(callee_->model().attr("bounds").cast<Bounds>()) {}

  [[nodiscard]] std::optional<double> rare_event_bound(std::size_t /*output*/, double chance) const override {
    return rare_event_bound_within(bounds_, chance);
  }
  void interrupt() const override { callee_->interrupt(); }

 private:
  void sample_corner(const Corner& corner, Block& block) const override {
    const Callee::Visit visit;
    const auto levels = [&](const MultiIndex& index) {
      return py::tuple(py::cast(std::vector(index.begin(), index.begin() + directions_)));
    };
    const LentRandom random(PythonRandom::of(block));
    const py::tuple arguments = py::make_tuple(levels(corner.index), levels(corner.finest), random.object);
    store(callee_->call("function", arguments, block.first()), block, true, bounds_);
  }

  std::shared_ptr<Callee> callee_;
  std::ptrdiff_t directions_;
  Bounds bounds_;
};

}  // namespace

std::unique_ptr<Model> python_model(std::shared_ptr<Callee> callee) {
  if (!callee->model().attr("growth").is_none()) return std::make_unique<PythonGrids>(std::move(callee));
  return std::make_unique<PythonModel>(std::move(callee));
}

}  // namespace telescope
