#include "store/document.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <optional>
#include <type_traits>

namespace telescope {
namespace {

/// That type, const or not: one list of its fields then serves for writing and for reading.
template <class Self, class Type>
concept Is = std::is_same_v<std::remove_const_t<Self>, Type>;

// These names are the file format: add to them, and never rename one without a migration.
#define TELESCOPE_FIELD(name) visit(#name, self.name);
#define TELESCOPE_FIELDS(Type, ...)                                         \
  void fields(const auto& visit, Is<Type> auto& self) {                     \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(TELESCOPE_FIELD, __VA_ARGS__)) \
  }

TELESCOPE_FIELDS(NamedTarget, output, eps)
TELESCOPE_FIELDS(Settings, eps, named_eps, rel_eps, budget, seed, plan, method, sampler, variance_reduction,
                 coarsest, finest, max_level, keep_levels, cost, safety, confidence, pilot, pilot_limit,
                 min_samples, samples, threads, unit_seconds, timeline)
TELESCOPE_FIELDS(OutputResult, name, estimate, std_error, bias, bias_basis, rmse, interval, target,
                 correction)
TELESCOPE_FIELDS(LevelResult, level, coarse_level, samples, cost, seconds, mean, variance, kurtosis,
                 fine_mean, fine_variance, coarse_mean, coarse_variance, inconsistency, index)
TELESCOPE_FIELDS(Rates, alpha, beta, gamma, alpha_error, beta_error, gamma_error, complexity)
TELESCOPE_FIELDS(Reduction, methods, gain, cost, antithetic, drift, coefficients, single_level_variance)
TELESCOPE_FIELDS(Span, worker, level, start, seconds)
TELESCOPE_FIELDS(DroppedLevel, level, reason)
TELESCOPE_FIELDS(BoundaryPoint, time, low, high)
TELESCOPE_FIELDS(Warning, code, message)
TELESCOPE_FIELDS(Stage, cost, estimate, std_error, bias)
TELESCOPE_FIELDS(WorkerTiming, rank, thread, host, units, samples, seconds)
TELESCOPE_FIELDS(Report, status, command, model, parameters, seed, options, outputs, interval_kind, levels,
                 dropped_levels, boundary, rates, direction_rates, variance_reduction, cost, pilot_cost,
                 training_cost, single_level_cost, saving, rarest_event, warnings, history, workers,
                 wall_seconds, core_seconds, efficiency, scheduler_load, worker_timing, timeline, version,
                 vectors, command_line)
TELESCOPE_FIELDS(SeriesRow, purpose, level, coarse_level, leaf, wanted, cost, seconds, timed_samples, index,
                 variant)
TELESCOPE_FIELDS(SumRow, series, role, first_leaf, leaves, samples, cost, moments, replicates, study_sums)
TELESCOPE_FIELDS(FlatCheckpoint, phase, base, finest, pilot_level_cost, round_is_open, chain, indices,
                 knowledge, study_sums, series, sums, model_identity, checkpoint_every, witness_question,
                 witness_sums)

template <class Type>
concept Fielded = requires(Type& self, void (*visit)(...)) {
  fields(visit, self);
};
template <class Type>
concept Optional = Is<Type, std::optional<typename Type::value_type>>;
template <class Type>
concept Table = Fielded<typename Type::value_type> && !Optional<Type>;

template <class Type>
Document write(const Type& value) {
  if constexpr (Fielded<Type>) {
    std::size_t count = 3;  // the file adds its own
    fields([&](const char* /*name*/, const auto& /*field*/) { ++count; }, value);
    Document record;
    with_room(record, count);
    fields([&](const char* name, const auto& field) { record[name] = write(field); }, value);
    return record;
  } else if constexpr (Table<Type>) {
    Document rows = Document::array();
    for (const auto& row : value) rows.push_back(write(row));
    return rows;
  } else if constexpr (Optional<Type>) {
    return value ? write(*value) : Document();
  } else if constexpr (std::is_enum_v<Type>) {
    return name_of(value);
  } else if constexpr (Is<Type, Parameters>) {
    Document record = Document::object();
    for (const auto& [name, item] : value.values) {
      record[name] = std::visit([](const auto& held) { return Document(held); }, item);
    }
    return record;
  } else {
    return value;
  }
}

Value read_value(const Document& from) {
  if (from.is_boolean()) return from.get<bool>();
  if (from.is_number_integer()) return from.get<std::uint64_t>();
  if (from.is_number()) return from.get<double>();
  if (from.is_string()) return from.get<std::string>();
  if (!from.empty() && from.front().is_number()) return from.get<std::vector<double>>();
  return from.get<std::vector<std::string>>();
}

// A field that the document lacks keeps its default, so fields can be added within one format version.
template <class Type>
void read(const Document& from, Type& value) {
  if constexpr (Fielded<Type>) {
    fields(
        [&](const char* name, auto& field) {
          if (from.contains(name) && !from[name].is_null()) read(from[name], field);
        },
        value);
  } else if constexpr (Table<Type>) {
    for (const Document& row : from) read(row, value.emplace_back());
  } else if constexpr (Optional<Type>) {
    read(from, value.emplace());
  } else if constexpr (std::is_enum_v<Type>) {
    value = named<Type>(from.get<std::string>()).value();
  } else if constexpr (Is<Type, Parameters>) {
    for (const auto& [name, item] : from.items()) value.values[name] = read_value(item);
  } else {
    from.get_to(value);
  }
}

}  // namespace

Document& with_room(Document& record, std::size_t fields) {
  if (record.is_null()) record = Document::object();
  record.get_ref<Document::object_t&>().reserve(fields);
  return record;
}

Document to_document(const Record& record) {
  Document document = write(record.report);
  document["checkpoint"] = write(flatten(record.checkpoint));
  return document;
}

Record to_record(const Document& document) {
  Record record;
  FlatCheckpoint flat;
  read(document, record.report);
  read(document.at("checkpoint"), flat);
  record.checkpoint = unflatten(flat);
  return record;
}

std::string to_bytes(const Report& report) {
  std::string bytes;
  Document::to_cbor(write(report), bytes);
  return bytes;
}

Report report_from_bytes(const std::string& bytes) {
  Report report;
  read(Document::from_cbor(bytes), report);
  return report;
}

std::vector<std::pair<std::string, std::string>> fields_as_text(const Settings& settings) {
  const Document record = write(settings);
  std::vector<std::pair<std::string, std::string>> texts;
  for (const auto& [name, value] : record.items()) {
    if (!value.is_null())
      texts.emplace_back(name, value.dump(-1, ' ', false, Document::error_handler_t::replace));
  }
  return texts;
}

std::string to_json(const Report& report) {
  return write(report).dump(-1, ' ', false, Document::error_handler_t::replace);
}

}  // namespace telescope
