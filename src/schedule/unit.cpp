#include "schedule/unit.hpp"

#include <fmt/core.h>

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

[[noreturn]] void fail(const Block& block, std::uint64_t index, const std::string& cause) {
  throw ModelError(fmt::format("the model failed on level {}, sample {}: {}", block.term().level, index, cause));
}

std::optional<std::string> thrown_by(const Model& model, Block& block) {
  try {
    model.sample(block);
    return std::nullopt;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "it threw something that is not a std::exception";
  }
}

// Samples are pure, so the shortest prefix of the block that still throws ends with the guilty one.
[[noreturn]] void blame_exception(const Model& model, Block& block, std::string cause) {
  std::size_t passes = 0;
  std::size_t throws = block.size();
  while (throws - passes > 1) {
    const std::size_t middle = (passes + throws) / 2;
    block.move_to(block.first(), middle, 0);
    const auto thrown = thrown_by(model, block);
    (thrown ? throws : passes) = middle;
    cause = thrown.value_or(cause);
  }
  fail(block, block.first() + passes, cause);
}

Block block_for(const Model& model, std::uint64_t seed, const Series& series, std::size_t capacity) {
  return {series.term, stream_key(seed, series.purpose, series.term.level), model.traits().outputs.size(), capacity};
}

void fill(const Model& model, Block& block) {
  if (const auto cause = thrown_by(model, block)) blame_exception(model, block, *cause);
}

void blame_value(const Model& model, Block& block) {
  for (std::size_t i = 0; i < block.size(); ++i) {
    for (std::size_t k = 0; k < block.outputs(); ++k) {
      const auto check = [&](const char* side, double value) {
        if (std::abs(value) <= largest_value) return;
        fail(block, block.first() + i,
             fmt::format("the {} value of '{}' is {}{}", side, model.traits().outputs[k].name, value,
                         std::isfinite(value) ? ", and the limit is 1e70" : ""));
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

}  // namespace

std::uint64_t leaf_size(const Model& model, Term term) {
  const ModelTraits traits = model.traits();
  const auto leaf = static_cast<double>(traits.pace.leaf);
  const double affordable = 16 * leaf * model.cost(Term::alone(traits.first_level)) / model.cost(term);
  return std::bit_floor(static_cast<std::uint64_t>(std::clamp(affordable, std::ceil(leaf / 64), leaf)));
}

Reply compute(const Model& model, std::uint64_t seed, const Unit& unit, const std::stop_token& stop) {
  Reply reply;
  reply.id = unit.id;
  try {
    const double cost = model.cost(unit.series.term);
    Block block = block_for(model, seed, unit.series, std::min(unit.leaf, unit.count));
    MergeTree tree;
    const std::uint64_t end = unit.first + unit.count;
    for (std::uint64_t first = unit.first; first < end && !stop.stop_requested(); first += unit.leaf) {
      const std::uint64_t size = std::min(unit.leaf, end - first);
      block.move_to(first, size, cost * static_cast<double>(size));
      fill(model, block);
      Statistics statistics = reduce(block);
      if (!std::ranges::all_of(statistics.outputs, in_range)) blame_value(model, block);
      if (size == unit.leaf) {
        tree.insert({first / unit.leaf, 1, std::move(statistics)});
      } else {
        reply.remainder = std::move(statistics);
      }
    }
    reply.nodes = tree.nodes();
  } catch (const std::exception& error) {
    reply.failure = error.what();
  }
  return reply;
}

std::vector<SampleValue> replay(const Model& model, std::uint64_t seed, const Series& series, std::uint64_t index) {
  Block block = block_for(model, seed, series, 1);
  block.move_to(index, 1, 0);
  fill(model, block);
  std::vector<SampleValue> values;
  for (std::size_t k = 0; k < block.outputs(); ++k) values.push_back({block.fine(k)[0], block.coarse(k)[0]});
  return values;
}

}  // namespace telescope
