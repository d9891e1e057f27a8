#include "python_model.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <stdexcept>
#include <string>

#include "telescope/error.hpp"

namespace telescope {
namespace {

// Blocks large enough to hide the interpreter, and a pilot small enough for a model that turns out slow.
constexpr Pace numpy_samples{1 << 15, 32, 1 << 22};

// Making a thread's Python state afresh for each block would cost a quarter of a quick model's time.
struct KeptThreadState {
  py::gil_scoped_acquire made;
  py::gil_scoped_release set_aside;
};

std::string with_traceback(const py::object& exception) {
  const py::object lines = py::module_::import("traceback").attr("format_exception")(exception);
  return py::str("\n{}")
      .format(py::str("").attr("join")(lines))
      .attr("rstrip")()
      .attr("encode")("utf-8", "replace")
      .cast<std::string>();
}

}  // namespace

Block& PythonRandom::block() const {
  if (block_ == nullptr) throw std::runtime_error("this Random was for a call that has returned");
  return *block_;
}

py::array_t<double> PythonRandom::draw(Stream& stream, std::uint64_t& drawn,
                                       std::optional<std::size_t> count) const {
  const std::size_t size = block().size(), draws = count.value_or(1);
  const std::uint64_t first = block().first(), end = first + size;
  py::array_t<double> values(count ? std::vector{draws, size} : std::vector{size});
  double* out = values.mutable_data();
  // Row by row where a row fills the stream's buffer; else pack by pack.
  const std::size_t together = size >= Stream::capacity * pack_size ? 1 : draws;
  for (std::size_t row = 0; row < draws; row += together) {
    for (std::uint64_t i = first; i < end; i += pack_size - i % pack_size) {
      stream.start(i / pack_size, drawn + row);
      for (std::size_t k = row; k < row + together; ++k) {
        std::copy_n(stream.next() + i % pack_size, std::min(pack_size - i % pack_size, end - i),
                    out + k * size + (i - first));
      }
    }
  }
  drawn += draws;
  return values;
}

PythonModel::PythonModel(const py::object& model) : function_(model.attr("function")) {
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

double PythonModel::cost(Term term) const {
  return costs_.empty() ? Model::cost(term)
                        : costs_.at(term.level) + (term.coupled() ? costs_.at(term.coarse) : 0);
}

void PythonModel::store(const py::handle& values, Block& block, bool fine) const {
  const std::size_t outputs = traits_.outputs.size(), size = block.size();
  const py::array given = py::array::ensure(values);
  const bool real = given && std::string_view("fiub").find(given.dtype().kind()) != std::string_view::npos;
  const std::vector<std::size_t> shape =
      given ? std::vector<std::size_t>(given.shape(), given.shape() + given.ndim())
            : std::vector<std::size_t>();
  const bool one_sample =
      traits_.pace.leaf == 1 && (shape == std::vector{outputs} || (shape.empty() && outputs == 1));
  if (!real ||
      !(one_sample || shape == std::vector{outputs, size} || (outputs == 1 && shape == std::vector{size}))) {
    throw SampleError(block.first(), fmt::format("its {} values must be real numbers of shape ({}{}), not {}",
                                                 fine ? "fine" : "coarse",
                                                 outputs == 1 ? "" : fmt::format("{}, ", outputs), size,
                                                 real ? fmt::format("({})", fmt::join(shape, ", "))
                                                      : py::repr(values).cast<std::string>().substr(0, 80)));
  }
  const auto numbers = py::array_t<double, py::array::c_style | py::array::forcecast>::ensure(given);
  for (std::size_t k = 0; k < outputs; ++k)
    std::copy_n(numbers.data() + k * size, size, (fine ? block.fine(k) : block.coarse(k)).begin());
}

void PythonModel::sample(Block& block) const {
  thread_local const KeptThreadState state;
  const py::gil_scoped_acquire gil;
  if (interrupted_) throw SampleError(block.first(), "interrupted");
  const py::object random = py::cast(PythonRandom(block));
  running_threads_.insert(PyThread_get_thread_ident());
  const auto result = py::reinterpret_steal<py::object>(
      PyObject_CallFunction(function_.ptr(), "iO", block.term().level, random.ptr()));
  running_threads_.erase(PyThread_get_thread_ident());
  random.cast<PythonRandom&>().close();

  if (!result) {
    const py::error_already_set error;
    if (interrupted_) throw SampleError(block.first(), "interrupted");
    if (error.trace()) PyException_SetTraceback(error.value().ptr(), error.trace().ptr());
    exception_ = error.value();
    throw std::runtime_error(with_traceback(exception_));
  }
  if (!(py::isinstance<py::tuple>(result) || py::isinstance<py::list>(result)) || py::len(result) != 2) {
    throw SampleError(
        block.first(),
        "it must return the pair (fine, coarse); coarse may be None where random.coupled is false");
  }
  store(result[py::int_(0)], block, true);
  if (block.term().coupled()) store(result[py::int_(1)], block, false);
}

void PythonModel::interrupt() const {
  interrupted_ = true;
  const py::gil_scoped_acquire gil;
  for (const unsigned long thread : running_threads_)
    PyThreadState_SetAsyncExc(thread, PyExc_KeyboardInterrupt);
}

}  // namespace telescope
