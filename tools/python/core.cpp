// telescope._core: the command line's own jobs, with Python's keywords as their words.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <list>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>

#include "cli/orders.hpp"
#include "cli/progress.hpp"
#include "cli/table.hpp"
#include "models/catalogue.hpp"
#include "python_model.hpp"
#include "random.hpp"
#include "store/document.hpp"

namespace telescope {
namespace {

struct Process {
  std::unique_ptr<Transport> transport = join_launched_job();
  std::list<std::unique_ptr<Job>> lingering;  // still in a call that could not be interrupted
  bool deserted = false;
};

// Ended by `shut_down`, never by a static destructor: that would run after Python and mpi4py have gone.
std::unique_ptr<Process>& process_slot() {
  static auto* slot = new std::unique_ptr<Process>();
  return *slot;
}

Process& process() {
  if (!process_slot()) process_slot() = std::make_unique<Process>();
  return *process_slot();
}

// Every rank answers this before each job and when its script ends, so one that has left hangs no other.
void roll_call(bool leaving) {
  constexpr const char* message = "a rank's script has ended, and every rank must make the same calls";
  if (std::exchange(process().deserted, true)) throw std::runtime_error(message);
  together(*process().transport, [&] {
    if (leaving) throw std::runtime_error(message);
  });
  process().deserted = false;
}

// A model need not expect to be called while an earlier call is still going on.
void wait_for_lingering_calls() {
  for (auto& jobs = process().lingering; !jobs.empty();) {
    if (jobs.front()->engine().stop_sampling(Seconds(0.05))) jobs.pop_front();
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  }
}

// A call that never came back is left to end with the process.
void shut_down() {
  if (!process_slot()) return;
  try {
    if (process().transport->is_open()) roll_call(true);
  } catch (const std::runtime_error&) {  // the answer that we gave
  }
  static auto* abandoned = new std::list<std::unique_ptr<Job>>();
  abandoned->splice(abandoned->end(), process_slot()->lingering);
  process_slot().reset();
}

py::tuple to_python(const Report& report, const std::optional<std::string>& path) {
  return py::make_tuple(to_json(report), format_report(report), path);
}

void retire(std::unique_ptr<Job> job) {
  job->close_file();
  process().lingering.push_back(std::move(job));
  std::erase_if(process().lingering,
                [](const auto& old) { return old->engine().stop_sampling(Seconds(0.1)); });
}

std::pair<Report, std::optional<std::string>> carry_out(ParsedOrder parsed,
                                                        std::optional<py::error_already_set>& signal) {
  Transport& transport = *process().transport;
  auto job = std::make_unique<Job>(std::move(parsed.order), transport);
  ProgressDisplay display;
  Stopwatch since_signals;
  try {
    Report report = job->run_everywhere([&](const Progress& progress) {
      if (!parsed.quiet) display.show(progress);
      if (signal || since_signals.seconds() < 0.05) return signal.has_value();
      since_signals = {};
      const py::gil_scoped_acquire gil;
      if (PyErr_CheckSignals() != 0) signal.emplace();
      return signal.has_value();
    });
    auto path = job->saved_path();
    retire(std::move(job));
    return {std::move(report), std::move(path)};
  } catch (...) {
    retire(std::move(job));
    throw;
  }
}

/// `model` is a built-in one's name, a telescope.Model or Nested, or None to resume whichever built-in one
/// the file names.
py::tuple execute(const std::string& command, const py::object& model, const Words& words,
                  const std::string& file) {
  std::vector<ModelDefinition> models = built_in_models();
  std::string name = py::isinstance<py::str>(model) ? model.cast<std::string>() : "python";
  std::shared_ptr<Callee> own;
  if (!model.is_none() && !py::isinstance<py::str>(model)) {
    own = Callee::of(model);
    const auto make = [&own](const Parameters& /*none*/) {
      const py::gil_scoped_acquire gil;
      return py::hasattr(own->model(), "inner") ? python_nested_model(own) : python_model(own);
    };
    models = {{name, "", "", {}, make}};
  }

  std::optional<py::error_already_set> signal;
  try {
    const auto [report, path] = [&] {
      const py::gil_scoped_release release;
      Transport& transport = *process().transport;
      require_one_job(transport);
      if (own) wait_for_lingering_calls();
      roll_call(false);
      return carry_out(command == "resume" ? order_resume(models, file, words, transport)
                                           : order_run(model_named(models, name),
                                                       named<Command>(command).value(), words, transport),
                       signal);
    }();
    if (signal) throw std::move(*signal);
    return to_python(report, path);
  } catch (const ModelError& error) {
    const py::object failure =
        py::module_::import("telescope._core")
            .attr("ModelError")(py::bytes(error.what()).attr("decode")("utf-8", "replace"));
    if (own && !own->exception().is_none()) failure.attr("__cause__") = own->exception();
    PyErr_SetObject(py::type::of(failure).ptr(), failure.ptr());
    throw py::error_already_set();
  }
}

template <Variate Kind>
py::array_t<double> drawing(PythonRandom& random, std::optional<std::size_t> count) {
  return random.draw(Kind, count);
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  py::register_exception<InputError>(module, "InputError", PyExc_ValueError);
  py::register_exception<ModelError>(module, "ModelError", PyExc_RuntimeError);

  py::class_<PythonRandom>(module, "Random", "The random numbers of a block of samples.")
      .def("normal", drawing<Variate::normal>, py::arg("count") = py::none(),
           "The next normal of each sample, or the next `count` as rows.")
      .def("uniform", drawing<Variate::uniform>, py::arg("count") = py::none(),
           "Likewise, strictly between 0 and 1.")
      .def_readonly("size", &PythonRandom::size)
      .def_readonly("first", &PythonRandom::first)
      .def_readonly("coupled", &PythonRandom::coupled);

  module.attr("version") = TELESCOPE_VERSION;
  module.def("execute", execute);
  module.def("load", [](const std::string& path) { return to_python(load_result(path).report, path); });
  module.def("rank", [] { return process().transport->rank(); });
  module.def("size", [] { return process().transport->size(); });
  module.def("shut_down", shut_down);
}

}  // namespace telescope
