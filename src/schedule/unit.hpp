#pragma once

#include <cstdint>
#include <stop_token>
#include <string>
#include <vector>

#include "estimator/sampler.hpp"
#include "schedule/merge_tree.hpp"
#include "telescope/error.hpp"
#include "telescope/model.hpp"

namespace telescope {

/// Samples [first, first + count) of a series. `first` is a multiple of `leaf`.
struct Unit {
  std::uint64_t id = 0;
  Series series;
  std::uint64_t first = 0, count = 0, leaf = 1;
  bool ahead = false;  ///< not asked for yet, so its leaves come back unmerged
  Tuning tuning{};

  static void fields(auto& self, const auto& visit) {
    visit(self.id, self.series, self.first, self.count, self.leaf, self.ahead, self.tuning);
  }
};

class SampleFailure : public ModelError {
 public:
  SampleFailure(const std::string& message, Series series, std::uint64_t index)
      : ModelError(message), series(series), index(index) {}

  Series series;
  std::uint64_t index;
};

struct Reply {
  std::uint64_t id = 0;
  int thread = 0;
  double seconds = 0;
  std::vector<MergeTree::Node> nodes;
  Statistics remainder;  ///< of a last leaf that the unit only partly fills
  std::string failure;   ///< names the sample, where one failed
  std::uint64_t failed_index = 0;

  static void fields(auto& self, const auto& visit) {
    visit(self.id, self.thread, self.seconds, self.nodes, self.remainder, self.failure, self.failed_index);
  }
};

/// The leaf size of a term: the model's own, made smaller where that would take long or outgrow the cache.
std::uint64_t leaf_size(const Model& model, Term term);

/// Runs a unit. Gives up between leaves once a stop is requested.
Reply compute(const Model& model, std::uint64_t seed, const Unit& unit, const std::stop_token& stop = {});

struct SampleValue {
  std::string output;
  double fine, coarse;
};

/// One sample's value for each output, finite or not, from the same kernel that a run uses.
std::vector<SampleValue> replay(const Model& model, std::uint64_t seed, const Series& series,
                                std::uint64_t index);

}  // namespace telescope
