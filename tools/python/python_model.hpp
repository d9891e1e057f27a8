// Models from Python. Call these with the GIL held.
#pragma once

#include <memory>

#include "callee.hpp"
#include "telescope/model.hpp"

namespace telescope {

/// From a telescope.Model.
std::unique_ptr<Model> python_model(std::shared_ptr<Callee> callee);

/// From a telescope.Nested.
std::unique_ptr<Model> python_nested_model(const std::shared_ptr<Callee>& callee);

}  // namespace telescope
