// From the words of a command to an order for a job. Collective: bad input is thrown on every rank.
#pragma once

#include <string>
#include <vector>

#include "engine/job.hpp"
#include "options/parse.hpp"

namespace telescope {

inline const Option json_option{"json", false, "print one JSON object in place of the table"};

struct ParsedOrder {
  Order order;
  bool json = false, quiet = false;
};

Words names_of(const std::vector<Option>& options);

/// The options of run, plan or diagnose that are not the model's.
std::vector<Option> general_options(Command command);
std::vector<Option> resume_options();

const ModelDefinition& model_named(const std::vector<ModelDefinition>& models, const std::string& name);

/// The definition with the options that the words bring, as a plug-in's library does.
ModelDefinition completed(const ModelDefinition& definition, const Words& words);

ParsedOrder order_run(const ModelDefinition& definition, Command command, const Words& words,
                      Transport& transport);
ParsedOrder order_resume(const std::vector<ModelDefinition>& models, const std::string& path,
                         const Words& words, Transport& transport);

struct Rebuilt {
  std::shared_ptr<const Model> model;
  Parameters parameters, given;
  std::vector<Option> options{};  ///< the model's
};

/// The model of a stored run. The words may hold `options` and the model's own operational ones; a command or
/// a library comes from the words alone, never from the file.
Rebuilt rebuild_model(const std::vector<ModelDefinition>& models, const Report& report, const Words& words,
                      std::vector<Option> options);

}  // namespace telescope
