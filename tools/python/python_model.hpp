#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <atomic>
#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "telescope/model.hpp"

namespace telescope {

namespace py = pybind11;

/// A block's random numbers as NumPy arrays. It is closed when the model's function returns.
class PythonRandom {
 public:
  explicit PythonRandom(Block& block) : block_(&block) {}

  [[nodiscard]] Block& block() const;
  void close() { block_ = nullptr; }

  py::array_t<double> normal(std::optional<std::size_t> count) {
    return draw(block().stream(Variate::normal), normals_drawn_, count);
  }
  py::array_t<double> uniform(std::optional<std::size_t> count) {
    return draw(block().stream(Variate::uniform), uniforms_drawn_, count);
  }

 private:
  py::array_t<double> draw(Stream& stream, std::uint64_t& drawn, std::optional<std::size_t> count) const;

  Block* block_;
  std::uint64_t normals_drawn_ = 0, uniforms_drawn_ = 0;
};

/// A telescope.Model. Construct and destroy it with the GIL held.
class PythonModel : public Model {
 public:
  explicit PythonModel(const py::object& model);

  [[nodiscard]] ModelTraits traits() const override { return traits_; }
  [[nodiscard]] double cost(Term term) const override;
  void sample(Block& block) const override;
  void interrupt() const override;

  /// The last exception that the function raised, or None.
  [[nodiscard]] const py::object& exception() const { return exception_; }

 private:
  void store(const py::handle& values, Block& block, bool fine) const;

  py::object function_;
  ModelTraits traits_;
  std::vector<double> costs_;
  mutable std::atomic<bool> interrupted_ = false;
  // The GIL guards these two.
  mutable std::set<unsigned long> running_threads_;
  mutable py::object exception_ = py::none();
};

}  // namespace telescope
