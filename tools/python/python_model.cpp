#include "python_model.hpp"

#include <pybind11/stl.h>

#include <algorithm>
#include <string>

#include "random.hpp"
#include "telescope/error.hpp"

namespace telescope {
namespace {

// Blocks large enough to hide the interpreter, and a pilot small enough for a model that turns out slow.
constexpr Pace numpy_samples{1 << 15, 32, 1 << 22};

class PythonModel : public Model {
 public:
  explicit PythonModel(std::shared_ptr<Callee> callee) : callee_(std::move(callee)) {
    const py::object& model = callee_->model();
    traits_ = {.outputs = {},
               .pace = model.attr("slow").cast<bool>() ? slow_samples : numpy_samples,
               .last_level = model.attr("last_level").cast<int>(),
               .top_is_exact = model.attr("top_is_exact").cast<bool>(),
               .weak_order = model.attr("weak_order").cast<double>(),
               .thread_safe = model.attr("threads").cast<int>() > 1};
    for (const std::string& name : model.attr("outputs").cast<std::vector<std::string>>())
      traits_.outputs.push_back({name});
    costs_ = model.attr("level_costs")().cast<std::vector<double>>();
  }

  [[nodiscard]] ModelTraits traits() const override { return traits_; }
  [[nodiscard]] double cost(Term term) const override {
    return costs_.empty() ? Model::cost(term)
                          : costs_.at(term.level) + (term.coupled() ? costs_.at(term.coarse) : 0);
  }
  void interrupt() const override { callee_->interrupt(); }

  void sample(Block& block) const override {
    const Callee::Visit visit;
    const LentRandom random(PythonRandom::of(block));
    const py::object result =
        callee_->call("function", py::make_tuple(block.term().level, random.object), block.first());
    if (!(py::isinstance<py::tuple>(result) || py::isinstance<py::list>(result)) || py::len(result) != 2) {
      throw SampleError(
          block.first(),
          "it must return the pair (fine, coarse); coarse may be None where random.coupled is false");
    }
    store(result[py::int_(0)], block, true);
    if (block.term().coupled()) store(result[py::int_(1)], block, false);
  }

 private:
  void store(const py::handle& values, Block& block, bool fine) const {
    const std::size_t outputs = traits_.outputs.size(), size = block.size();
    const Numbers numbers =
        to_rows(values, outputs, size, traits_.pace.leaf == 1, fine ? "fine" : "coarse", block.first());
    for (std::size_t k = 0; k < outputs; ++k)
      std::copy_n(numbers.data() + k * size, size, (fine ? block.fine(k) : block.coarse(k)).begin());
  }

  std::shared_ptr<Callee> callee_;
  ModelTraits traits_;
  std::vector<double> costs_;
};

}  // namespace

std::unique_ptr<Model> python_model(std::shared_ptr<Callee> callee) {
  return std::make_unique<PythonModel>(std::move(callee));
}

}  // namespace telescope
