// Whether a model is still the one that made a stored run. Each check throws InputError.
#pragma once

#include <vector>

#include "schedule/unit.hpp"
#include "store/checkpoint.hpp"
#include "telescope/model.hpp"

namespace telescope {

/// It has the outputs and the controls that it had.
void require_same_outputs(const Model& model, const Report& report);

/// It declares what it did. Returns the units that recompute the first samples of the three cheapest terms.
std::vector<Unit> witness_units(const Model& model, const Record& record);

/// The reply to one of those units is what the run had.
void require_same_samples(const Record& record, const Reply& reply);

/// Makes both checks here and now, on the cheapest term alone.
void require_same_model(const Model& model, const Record& record);

}  // namespace telescope
