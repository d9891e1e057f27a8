#include "callee.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <string_view>

#include "telescope/error.hpp"

namespace telescope {
namespace {

std::string with_traceback(const py::object& exception) {
  const py::object lines = py::module_::import("traceback").attr("format_exception")(exception);
  return py::str("\n{}")
      .format(py::str("").attr("join")(lines))
      .attr("rstrip")()
      .attr("encode")("utf-8", "replace")
      .cast<std::string>();
}

bool is_single(const py::handle& item) {
  return py::isinstance<py::array>(item) && py::reinterpret_borrow<py::array>(item).ndim() == 0;
}

/// The place, along the last axis, of the first value that a mask hides. NumPy drops masks when it converts.
std::optional<std::size_t> first_masked(const py::handle& values) {
  if (py::isinstance<py::list>(values) || py::isinstance<py::tuple>(values)) {
    std::size_t place = 0;
    for (const py::handle item : values) {
      if (const auto found = first_masked(item)) return is_single(item) ? place : *found;
      ++place;
    }
    return std::nullopt;
  }
  if (!py::isinstance<py::array>(values) || !py::hasattr(values, "mask")) return std::nullopt;
  const auto mask = py::array_t<bool, py::array::c_style | py::array::forcecast>::ensure(values.attr("mask"));
  if (!mask) return std::nullopt;
  const std::ptrdiff_t place = std::find(mask.data(), mask.data() + mask.size(), true) - mask.data();
  if (place == mask.size()) return std::nullopt;
  return mask.ndim() == 0 ? 0 : place % mask.shape(mask.ndim() - 1);
}

}  // namespace

std::shared_ptr<Callee> Callee::of(py::object model) {
  return {new Callee(std::move(model)), [](Callee* done) {
            const py::gil_scoped_acquire gil;
            delete done;
          }};
}

py::object Callee::call(const char* function, const py::tuple& arguments, std::uint64_t sample) {
  if (interrupted_) throw SampleError(sample, "interrupted");
  const py::object callable = model_.attr(function);
  running_threads_.insert(PyThread_get_thread_ident());
  auto result = py::reinterpret_steal<py::object>(PyObject_CallObject(callable.ptr(), arguments.ptr()));
  running_threads_.erase(PyThread_get_thread_ident());
  if (result) return result;

  const py::error_already_set error;
  if (interrupted_) throw SampleError(sample, "interrupted");
  if (error.trace()) PyException_SetTraceback(error.value().ptr(), error.trace().ptr());
  exception_ = error.value();
  throw std::runtime_error(with_traceback(exception_));
}

void Callee::interrupt() {
  interrupted_ = true;
  const py::gil_scoped_acquire gil;
  for (const unsigned long thread : running_threads_)
    PyThreadState_SetAsyncExc(thread, PyExc_KeyboardInterrupt);
}

Numbers to_rows(const py::handle& values, std::size_t rows, std::size_t size, bool lone, const char* what,
                std::uint64_t sample) {
  if (const auto place = first_masked(values)) {
    // Only a block's own values are one to a sample.
    const bool is_sample =
        *place < size && (std::string_view(what) == "fine" || std::string_view(what) == "coarse");
    throw SampleError(
        sample + (is_sample ? *place : 0),
        fmt::format("one of its {} values is masked. Leaving a sample out would bias the answer, so "
                    "say what it counts as, with numpy.ma.filled",
                    what));
  }
  const py::array given = py::array::ensure(values);
  const bool real = given && std::string_view("fiub").find(given.dtype().kind()) != std::string_view::npos;
  const std::vector<std::size_t> shape =
      given ? std::vector<std::size_t>(given.shape(), given.shape() + given.ndim())
            : std::vector<std::size_t>();
  const bool one_sample = lone && (shape == std::vector{rows} || (shape.empty() && rows == 1));
  if (real && (one_sample || shape == std::vector{rows, size} || (rows == 1 && shape == std::vector{size})))
    return Numbers::ensure(given);
  throw SampleError(sample, fmt::format("its {} values must be real numbers of shape ({}{}), not {}", what,
                                        rows == 1 ? "" : fmt::format("{}, ", rows), size,
                                        real ? fmt::format("({})", fmt::join(shape, ", "))
                                             : py::repr(values).cast<std::string>().substr(0, 80)));
}

}  // namespace telescope
