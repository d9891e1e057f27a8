#pragma once

#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

#include "telescope/model.hpp"
#include "telescope/sample.hpp"

namespace telescope {

/// A model from a function of (level, random) that returns the pair {fine, coarse}; or that returns nothing
/// and calls `random.set(output, fine, coarse)` for each output. If it takes `Sample<double>&` it is called
/// for one sample at a time; if it takes `auto&`, for a pack of samples in vector lanes.
template <class Function>
class FunctionModel : public Model {
  static constexpr bool scalar = std::is_pointer_v<Function> || requires { &Function::operator(); };

 public:
  /// `cost(level)` is that of one value on that level; by default 2^level.
  explicit FunctionModel(Function function,
                         ModelTraits traits = {.pace = scalar ? slow_samples : vector_samples},
                         std::function<double(int)> cost = {})
      : function_(std::move(function)), traits_(std::move(traits)), cost_(std::move(cost)) {}

  [[nodiscard]] ModelTraits traits() const override { return traits_; }

  [[nodiscard]] double cost(Term term) const override {
    return cost_ ? cost_(term.level) + (term.coupled() ? cost_(term.coarse) : 0) : Model::cost(term);
  }

  void sample(Block& block) const override {
    const auto call = [this](auto& random) {
      if constexpr (std::is_void_v<decltype(function_(0, random))>) {
        function_(random.level(), random);
      } else {
        const auto [fine, coarse] = function_(random.level(), random);
        random.set(fine, coarse);
      }
    };
    if constexpr (scalar) {
      one_by_one(block, call);
    } else {
      in_lanes(block, call);
    }
  }

 private:
  Function function_;
  ModelTraits traits_;
  std::function<double(int)> cost_;
};

/// For a `ModelDefinition::make`.
template <class Function>
std::unique_ptr<Model> function_model(Function function, ModelTraits traits,
                                      std::function<double(int)> cost = {}) {
  return std::make_unique<FunctionModel<Function>>(std::move(function), std::move(traits), std::move(cost));
}

}  // namespace telescope
