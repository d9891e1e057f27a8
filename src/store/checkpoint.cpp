#include "store/checkpoint.hpp"

namespace telescope {
namespace {

void add_sum(FlatCheckpoint& flat, const char* role, const MergeTree::Node& node) {
  const Statistics& statistics = node.statistics;
  if (statistics.samples() == 0) return;
  SumRow row{flat.series.size() - 1, role, node.first, node.leaves, statistics.samples(), statistics.cost};
  for (const OutputMoments& output : statistics.outputs) {
    for (const Moments& m : {output.value, output.fine, output.coarse})
      row.moments.insert(row.moments.end(), {m.mean, m.m2, m.m3, m.m4});
  }
  // A table's rows are of one length, and those of a training are not.
  if (flat.series.back().purpose == static_cast<int>(Purpose::study)) {
    row.study_sums = statistics.sums.size();
    flat.study_sums.insert(flat.study_sums.end(), statistics.sums.begin(), statistics.sums.end());
  } else {
    row.replicates = statistics.sums;
  }
  flat.sums.push_back(row);
}

Statistics to_statistics(const SumRow& row, bool coupled) {
  const auto moments = [&](std::size_t at, std::uint64_t count) {
    return Moments{count, row.moments.at(at), row.moments.at(at + 1), row.moments.at(at + 2),
                   row.moments.at(at + 3)};
  };
  Statistics statistics{{}, row.cost, row.replicates};
  for (std::size_t at = 0; at < row.moments.size(); at += 12) {
    statistics.outputs.push_back(
        {moments(at, row.samples), moments(at + 4, row.samples), moments(at + 8, coupled ? row.samples : 0)});
  }
  return statistics;
}

}  // namespace

FlatCheckpoint flatten(const Checkpoint& checkpoint) {
  const Bookmark& at = checkpoint.bookmark;
  FlatCheckpoint flat{at.phase,         at.levels.base, at.levels.finest, at.pilot_level_cost,
                      at.round_is_open, at.chain,       at.levels.indices};
  flat.model_identity = checkpoint.model_identity;
  flat.checkpoint_every = checkpoint.checkpoint_every;
  flat.witness_question = checkpoint.training.question;
  flat.witness_sums = checkpoint.training.sums;
  if (at.lesson) flat.knowledge = at.lesson->knowledge();
  for (const SavedSeries& s : checkpoint.series) {
    flat.series.push_back({static_cast<int>(s.series.purpose), s.series.term.level, s.series.term.coarse,
                           s.leaf, s.wanted, s.cost, s.seconds, s.timed_samples, s.series.term.index,
                           s.series.variant});
    for (const MergeTree::Node& node : s.nodes) add_sum(flat, "node", node);
    add_sum(flat, "remainder", {s.wanted / s.leaf, 0, s.remainder});
    add_sum(flat, "witness", {0, 0, s.witness});
  }
  return flat;
}

Checkpoint unflatten(const FlatCheckpoint& flat) {
  Checkpoint checkpoint{{flat.phase,
                         {flat.base, flat.finest, flat.indices},
                         flat.pilot_level_cost,
                         flat.round_is_open,
                         flat.chain},
                        {}};
  checkpoint.model_identity = flat.model_identity;
  checkpoint.checkpoint_every = flat.checkpoint_every;
  checkpoint.training = {flat.witness_question, flat.witness_sums};
  if (!flat.knowledge.empty()) checkpoint.bookmark.lesson = std::make_shared<Lesson>(flat.knowledge);
  for (const SeriesRow& row : flat.series) {
    checkpoint.series.push_back(
        {{static_cast<Purpose>(row.purpose), {row.level, row.coarse_level, row.index}, row.variant},
         row.leaf,
         row.wanted,
         row.cost,
         row.seconds,
         row.timed_samples});
  }
  std::size_t next_study_sum = 0;
  for (const SumRow& row : flat.sums) {
    SavedSeries& saved = checkpoint.series.at(row.series);
    Statistics statistics = to_statistics(row, saved.series.term.coupled());
    for (std::uint64_t n = 0; n < row.study_sums; ++n)
      statistics.sums.push_back(flat.study_sums.at(next_study_sum++));
    if (row.role == "node") {
      saved.nodes.push_back({row.first_leaf, row.leaves, statistics});
    } else {
      (row.role == "witness" ? saved.witness : saved.remainder) = statistics;
    }
  }
  return checkpoint;
}

}  // namespace telescope
