#pragma once

#include "store/checkpoint.hpp"
#include "telescope/model.hpp"

namespace telescope {

/// Throws InputError unless the model has the outputs and controls that it had for the stored run.
void require_same_outputs(const Model& model, const Report& report);

/// Throws InputError unless the model declares what it did for the stored run, and still gives the first
/// samples of that run's three cheapest terms.
void require_same_model(const Model& model, const Record& record);

}  // namespace telescope
