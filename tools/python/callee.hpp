#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

namespace telescope {

namespace py = pybind11;

/// A user's Python model, for sampling threads to call. It may be released without the GIL.
class Callee {
 public:
  /// Holds the GIL on a sampling thread.
  class Visit;

  static std::shared_ptr<Callee> of(py::object model);

  [[nodiscard]] const py::object& model() const { return model_; }

  /// Calls one of the model's functions. `sample` is the one to blame where the call is interrupted.
  py::object call(const char* function, const py::tuple& arguments, std::uint64_t sample);

  /// Without the GIL.
  void interrupt();

  /// The last exception that a function raised, or None.
  [[nodiscard]] const py::object& exception() const { return exception_; }

 private:
  explicit Callee(py::object model) : model_(std::move(model)) {}

  py::object model_;
  std::atomic<bool> interrupted_ = false;
  // The GIL guards these two.
  std::set<unsigned long> running_threads_;
  py::object exception_ = py::none();
};

class Callee::Visit {
  // Making a thread's Python state afresh for each block would cost a quarter of a quick model's time.
  struct KeptState {
    py::gil_scoped_acquire made;
    py::gil_scoped_release set_aside;
  };
  static bool keep_state() {
    thread_local const KeptState state;
    return true;
  }

  bool kept_ = keep_state();
  py::gil_scoped_acquire gil_;
};

using Numbers = py::array_t<double, py::array::c_style | py::array::forcecast>;

/// What a function returned, as `rows` rows of `size` real numbers. One row, or with `lone` one column, may
/// leave out that axis. Throws SampleError, which says `what` they were.
Numbers to_rows(const py::handle& values, std::size_t rows, std::size_t size, bool lone, const char* what,
                std::uint64_t sample);

}  // namespace telescope
