#include "schedule/unit.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <exception>
#include <optional>

#include "telescope/error.hpp"

namespace telescope {
namespace {

// Fourth powers of larger values would overflow when summed.
constexpr double largest_value = 1e70;
constexpr double values_in_cache = 1 << 16;

std::optional<std::string> thrown_by(const Model& model, Block& block) {
  try {
    model.sample(block);
    return std::nullopt;
  } catch (const SampleError&) {
    throw;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "it threw something that is not a std::exception";
  }
}

// Samples are pure, so the shortest prefix of the block that still throws ends with the guilty one.
void fill(const Model& model, Block& block, const std::stop_token& stop) {
  std::optional<std::string> cause = thrown_by(model, block);
  if (!cause) return;
  std::size_t passes = 0;
  for (std::size_t throws = block.size(); throws - passes > 1 && !stop.stop_requested();) {
    const std::size_t middle = (passes + throws) / 2;
    block.move_to(block.first(), middle, 0);
    const auto thrown = thrown_by(model, block);
    (thrown ? throws : passes) = middle;
    cause = thrown.value_or(*cause);
  }
  throw SampleError(block.first() + passes, *cause);
}

void blame_value(const Model& model, Block& block) {
  for (std::size_t i = 0; i < block.size(); ++i) {
    for (std::size_t k = 0; k < block.shape().outputs; ++k) {
      const auto check = [&](const char* side, double value) {
        if (std::abs(value) <= largest_value) return;
        throw SampleError(block.first() + i,
                          fmt::format("the {} value of '{}' is {}{}", side, model.traits().outputs[k].name,
                                      value, std::isfinite(value) ? ", and the limit is 1e70" : ""));
      };
      check("fine", block.fine(k)[i]);
      if (block.term().coupled()) check("coarse", block.coarse(k)[i]);
    }
  }
}

bool in_range(const OutputMoments& output) {
  const auto fits = [](const Moments& m) {
    return std::abs(m.mean) <= largest_value && m.m2 <= largest_value * largest_value;
  };
  return fits(output.fine) && fits(output.coarse);
}

std::string describe(const Series& series, const SampleError& error) {
  const int level = series.term.level;
  if (series.term.is_mixed()) {
    return fmt::format("the model failed on index {}, sample {}: {}", fmt::join(series.term.index, ","),
                       error.index, error.what());
  }
  return series.purpose == Purpose::study
             ? fmt::format("the model failed in round {} of its training: {}", level, error.what())
             : fmt::format("the model failed on level {}, sample {}: {}", level, error.index, error.what());
}

Block block_for(const Model& model, std::uint64_t seed, const Series& series, std::size_t capacity) {
  return {series.term,
          stream_key(seed, series.purpose, series.term.level, series.term.index),
          {model.traits().outputs.size()},
          capacity};
}

void add_leaves(const Model& model, std::uint64_t seed, const Unit& unit, const std::stop_token& stop,
                Reply& reply) {
  const double cost = model.cost(unit.series.term);
  const std::uint64_t most = unit.leaf == 1 ? model.traits().pace.batch : unit.leaf;
  Block block = block_for(model, seed, unit.series, std::min(most, unit.count));
  MergeTree tree;
  const auto add = [&](std::uint64_t first, Statistics statistics) {
    if (!std::ranges::all_of(statistics.outputs, in_range)) blame_value(model, block);
    if (statistics.samples() < unit.leaf) {
      reply.remainder = std::move(statistics);
    } else if (unit.ahead) {
      reply.nodes.push_back({first / unit.leaf, 1, std::move(statistics)});
    } else {
      tree.insert({first / unit.leaf, 1, std::move(statistics)});
    }
  };

  const std::uint64_t end = unit.first + unit.count;
  for (std::uint64_t first = unit.first; first < end && !stop.stop_requested(); first += most) {
    const std::uint64_t size = std::min(most, end - first);
    block.move_to(first, size, cost * static_cast<double>(size));
    fill(model, block, stop);
    if (unit.leaf > 1) add(first, reduce(block));
    for (std::size_t i = 0; unit.leaf == 1 && i < size; ++i)
      add(first + i, one_sample(block, i, size == 1 ? block.cost() : cost));
  }
  if (!unit.ahead) reply.nodes = std::move(tree).nodes();
}

}  // namespace

std::uint64_t leaf_size(const Model& model, Term term) {
  const ModelTraits traits = model.traits();
  const auto leaf = static_cast<double>(traits.pace.leaf);
  const double affordable = 16 * leaf * model.cost(Term::alone(traits.first_level)) / model.cost(term);
  const double cached = std::max(values_in_cache / static_cast<double>(traits.outputs.size()), 128.0);
  return std::bit_floor(
      static_cast<std::uint64_t>(std::clamp(std::min(affordable, cached), std::ceil(leaf / 64), leaf)));
}

Reply compute(const Model& model, std::uint64_t seed, const Unit& unit, const std::stop_token& stop) {
  Reply reply;
  reply.id = unit.id;
  try {
    add_leaves(TunedModel(model, unit.tuning), seed, unit, stop, reply);
  } catch (const SampleError& error) {
    reply.failure = describe(unit.series, error);
    reply.failed_index = error.index;
  } catch (const std::exception& error) {
    reply.failure = describe(unit.series, {unit.first, error.what()});
    reply.failed_index = unit.first;
  }
  return reply;
}

std::vector<SampleValue> replay(const Model& model, std::uint64_t seed, const Series& series,
                                std::uint64_t index) {
  Block block = block_for(model, seed, series, 1);
  block.move_to(index, 1, 0);
  try {
    fill(model, block, {});
  } catch (const SampleError& error) {
    throw ModelError(describe(series, error));
  }
  std::vector<SampleValue> values;
  for (const Output& output : model.traits().outputs) {
    values.push_back({output.name, block.fine(values.size())[0], block.coarse(values.size())[0]});
  }
  return values;
}

}  // namespace telescope
