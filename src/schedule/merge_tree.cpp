#include "schedule/merge_tree.hpp"

#include <algorithm>
#include <utility>

namespace telescope {
namespace {

bool siblings(const MergeTree::Node& left, const MergeTree::Node& right) {
  return left.leaves == right.leaves && (left.first ^ left.leaves) == right.first;
}

}  // namespace

void MergeTree::insert(Node node) {
  const auto place = std::ranges::upper_bound(nodes_, node.first, {}, &Node::first);
  auto at = nodes_.insert(place, std::move(node));
  for (;;) {
    if (at != nodes_.begin() && siblings(at[-1], *at)) --at;
    if (at + 1 == nodes_.end() || !siblings(*at, at[1])) return;
    at->statistics.merge(at[1].statistics);
    at->leaves *= 2;
    nodes_.erase(at + 1);
  }
}

Statistics MergeTree::total() const {
  Statistics sum;
  std::uint64_t leaves = 0;
  for (const Node& node : nodes_) {
    if (node.first != leaves) break;
    sum.merge(node.statistics);
    leaves += node.leaves;
  }
  return sum;
}

}  // namespace telescope
