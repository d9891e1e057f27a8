// telescope._core: the command line's own jobs, with Python's keywords as their words.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <iterator>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>

#include "cli/orders.hpp"
#include "cli/progress.hpp"
#include "cli/table.hpp"
#include "engine/agreement.hpp"
#include "models/catalogue.hpp"
#include "process.hpp"
#include "python_model.hpp"
#include "random.hpp"
#include "store/document.hpp"

namespace telescope {
namespace {

// A model need not expect to be called while an earlier call is still going on.
void wait_for_lingering_calls() {
  while (!lingering_calls_have_ended()) {
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  }
}

struct Outcome {
  Report report;
  std::optional<std::string> path;
  std::vector<Warning> notes{};
};

py::tuple to_python(const Outcome& outcome) {
  return py::make_tuple(to_json(outcome.report), format_report(outcome.report), outcome.path);
}

Outcome carry_out(ParsedOrder parsed, Transport& transport, std::optional<py::error_already_set>& signal) {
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
    Outcome outcome{std::move(report), job->saved_path(), job->notes()};
    retire(std::move(job));
    return outcome;
  } catch (...) {
    retire(std::move(job));
    throw;
  }
}

/// The fields of telescope.Model that messages name.
const Words model_keywords{"top-is-exact", "weak-order", "bounds"};

/// For a message that may name any of these models' options.
Route route_to_any(const std::vector<ModelDefinition>& models) {
  Route route{Language::python};
  for (const ModelDefinition& model : models)
    std::ranges::copy(names_of(model.options), std::back_inserter(route.model_options));
  return route;
}

/// `model` is a built-in one's name, a telescope.Model or Nested, or None to resume whichever built-in one
/// the file names. `comm` is as for JobRanks. Returns the arguments of a Result, and the job's notes.
py::tuple execute(const std::string& command, const py::object& model, const Words& words,
                  const std::string& file, std::optional<int> comm) {
  std::vector<ModelDefinition> models = built_in_models();
  const Route any_route = route_to_any(models);
  const std::string name = py::isinstance<py::str>(model) ? model.cast<std::string>() : "python";
  const bool has_keywords = py::hasattr(model, "top_is_exact");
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
    const Outcome outcome = [&] {
      const py::gil_scoped_release release;
      if (own) wait_for_lingering_calls();
      const JobRanks ranks(comm);
      Transport& transport = ranks.transport();
      require_agreement(transport, {{"their command", command}, {"their model", name}});
      ParsedOrder parsed = command == "resume" ? order_resume(models, file, words, transport)
                                               : order_run(model_named(models, name),
                                                           named<Command>(command).value(), words, transport);
      parsed.order.route.language = Language::python;
      if (has_keywords) parsed.order.route.model_options = model_keywords;
      return carry_out(std::move(parsed), transport, signal);
    }();
    if (signal) throw std::move(*signal);
    py::list notes;
    for (const auto& [code, message] : outcome.notes) notes.append(py::make_tuple(code, message));
    return py::make_tuple(to_python(outcome), notes);
  } catch (const InputError& error) {
    throw InputError(reworded(error.what(), any_route));
  } catch (const ModelError& error) {
    const py::object failure =
        py::module_::import("telescope._core")
            .attr("ModelError")(py::bytes(error.what()).attr("decode")("utf-8", "replace"));
    if (own && !own->exception().is_none()) failure.attr("__cause__") = own->exception();
    PyErr_SetObject(py::type::of(failure).ptr(), failure.ptr());
    throw py::error_already_set();
  }
}

py::tuple load(const std::string& path) {
  Report report = load_result(path).report;
  reword_warnings(report, route_to_any(built_in_models()));
  return to_python({std::move(report), path});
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
  module.def("load", load);
  const auto without_gil = py::call_guard<py::gil_scoped_release>();
  module.def(
      "rank", [] { return world().rank(); }, without_gil);
  module.def(
      "size", [] { return world().size(); }, without_gil);
  module.def("shut_down", shut_down, without_gil);
  module.attr("alone") = JobRanks::alone;
}

}  // namespace telescope
