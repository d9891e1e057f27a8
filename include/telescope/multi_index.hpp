// Models with several discretisation parameters, for `--method mimc`. See docs/methods.md.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "telescope/model.hpp"
#include "telescope/sample.hpp"

namespace telescope {

/// One of the grids that a term combines.
struct Corner {
  MultiIndex index{};   ///< its level in each direction
  MultiIndex finest{};  ///< the term's finest, at whose resolution the random input is to be drawn
  bool adds = true;
};

/// A level is the same index in every direction, and a correction is the difference of two such. A mixed term
/// is the difference along each direction in turn, so it has up to 2^directions corners.
std::vector<Corner> corners_of(Term term, std::size_t directions);

/// A term's fine value is the sum over the corners that add, and its coarse value that over the others.
class MultiIndexModel : public Model {
 public:
  /// A step in each of 2 to 4 directions multiplies a value's cost by its `growth`. Throws InputError.
  MultiIndexModel(ModelTraits traits, std::vector<double> growth, double base_cost = 1);

  [[nodiscard]] ModelTraits traits() const final { return traits_; }
  [[nodiscard]] double cost(Term term) const final;
  void sample(Block& block) const final;

 protected:
  /// Sets the block's fine values to those on one grid. Each corner gets the same random numbers, and its
  /// values must have the same law whatever `finest` is.
  virtual void sample_corner(const Corner& corner, Block& block) const = 0;

 private:
  ModelTraits traits_;
  std::vector<double> growth_;
  double base_cost_;
};

/// From `function(corner, auto& random)`, which returns one grid's value for a pack of samples.
template <class Function>
std::unique_ptr<Model> multi_index_model(Function function, std::vector<double> growth,
                                         ModelTraits traits = {.pace = vector_samples},
                                         double base_cost = 1) {
  class FromFunction : public MultiIndexModel {
   public:
    FromFunction(Function own, ModelTraits traits, std::vector<double> growth, double base_cost)
        : MultiIndexModel(std::move(traits), std::move(growth), base_cost), function_(std::move(own)) {}

   private:
    void sample_corner(const Corner& corner, Block& block) const override {
      in_lanes(block, [&](auto& random) { random.set(function_(corner, random), 0); });
    }

    Function function_;
  };
  return std::make_unique<FromFunction>(std::move(function), std::move(traits), std::move(growth), base_cost);
}

}  // namespace telescope
