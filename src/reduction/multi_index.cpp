#include "telescope/multi_index.hpp"

#include <cmath>

#include "telescope/error.hpp"

namespace telescope {

std::vector<Corner> corners_of(Term term, std::size_t directions) {
  const auto diagonal = [&](int level) {
    MultiIndex index{};
    std::fill_n(index.begin(), directions, level);
    return index;
  };
  const MultiIndex finest = term.is_mixed() ? term.index : diagonal(term.level);
  std::vector<Corner> corners{{finest, finest, true}};
  if (term.coupled() && !term.is_mixed()) corners.push_back({diagonal(term.coarse), finest, false});
  for (std::size_t d = 0; d < directions && term.coupled(); ++d) {
    for (std::size_t n = 0, count = corners.size(); n < count && term.index[d] > 0; ++n) {
      Corner lower = corners[n];
      --lower.index[d];
      lower.adds = !lower.adds;
      corners.push_back(lower);
    }
  }
  return corners;
}

MultiIndexModel::MultiIndexModel(ModelTraits traits, std::vector<double> growth, double base_cost)
    : traits_(std::move(traits)), growth_(std::move(growth)), base_cost_(base_cost) {
  if (growth_.size() < 2 || growth_.size() > MultiIndex().size() || traits_.first_level != 0 ||
      traits_.controls > 0)
    throw InputError(
        "a multi-index model has 2 to 4 directions, starts on level 0, and offers no controls of its own");
  traits_.directions = growth_.size();
  traits_.any_pair = true;
}

double MultiIndexModel::cost(Term term) const {
  double sum = 0;
  for (const Corner& corner : corners_of(term, growth_.size())) {
    double own = base_cost_;
    for (std::size_t d = 0; d < growth_.size(); ++d) own *= std::pow(growth_[d], corner.index[d]);
    sum += own;
  }
  return sum;
}

void MultiIndexModel::sample(Block& block) const {
  const std::size_t outputs = block.shape().outputs;
  for (std::size_t k = 0; k < outputs; ++k) {
    std::ranges::fill(block.fine(k), 0);
    std::ranges::fill(block.coarse(k), 0);
  }
  Block& one = block.inner(block.shape(), Term::alone(block.term().level));
  if (block.shape().driven) std::ranges::copy(block.drift(), one.drift().begin());
  for (const Corner& corner : corners_of(block.term(), growth_.size())) {
    sample_corner(corner, one);
    for (std::size_t k = 0; k < outputs; ++k) {
      const std::span sum = corner.adds ? block.fine(k) : block.coarse(k);
      std::ranges::transform(sum, one.fine(k), sum.begin(), std::plus());
    }
  }
  block.add_cost(one.cost());
  if (!block.shape().driven) return;
  std::ranges::copy(one.driver(), block.driver().begin());
  std::ranges::copy(one.driver_variance(), block.driver_variance().begin());
}

}  // namespace telescope
