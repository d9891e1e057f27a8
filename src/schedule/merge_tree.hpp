#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "stats/statistics.hpp"

namespace telescope {

/// Merges leaves up one fixed binary tree over the leaf index. A node is always (left child) + (right child),
/// so the sum has the same bits however the leaves were grouped and in whatever order they came.
class MergeTree {
 public:
  /// The sum of leaves [first, first + leaves), where `leaves` is a power of two that divides `first`.
  struct Node {
    std::uint64_t first = 0, leaves = 1;
    Statistics statistics;

    static void fields(auto& self, const auto& visit) { visit(self.first, self.leaves, self.statistics); }
  };

  /// Takes a node that overlaps none already here.
  void insert(Node node);

  /// The largest complete subtrees, in order: O(log N) for each gap.
  [[nodiscard]] const std::vector<Node>& nodes() const& { return nodes_; }
  [[nodiscard]] std::vector<Node> nodes() && { return std::move(nodes_); }

  /// The sum of the leaves from 0 up to the first that is missing, from the left.
  [[nodiscard]] Statistics total() const;

 private:
  std::vector<Node> nodes_;
};

}  // namespace telescope
