// Nested simulation: a function of expectations given an outer scenario. See docs/nested.md.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "telescope/detail/arrays.hpp"
#include "telescope/draws.hpp"
#include "telescope/model.hpp"
#include "telescope/sample.hpp"

namespace telescope {

/// What is wanted of the loss L = E[X | Y], or of several such means.
struct Measure {
  enum class Kind { probability, var, es, function };
  /// From one row of `values.size()` scenarios for each mean.
  using BlockFunction = std::function<void(std::span<const double> means, std::span<double> values)>;

  /// P(L ≥ threshold)
  static Measure probability(double threshold) { return {Kind::probability, threshold}; }
  /// The c with P(L ≥ c) = tail.
  static Measure value_at_risk(double tail) { return {Kind::var, tail}; }
  /// The mean of the worst `tail` of the losses.
  static Measure expected_shortfall(double tail) { return {Kind::es, tail}; }
  /// E f(the means)
  static Measure mean_of(std::function<double(std::span<const double> means)> f);

  Kind kind = Kind::probability;
  double parameter = 0;
  BlockFunction function{};
};

/// Over some inner samples less a centre, for each of two independent halves of them.
struct InnerSums {
  std::array<double, 2> sum{}, squares{};

  /// 0 where it is lost in rounding.
  [[nodiscard]] double variance(std::size_t half, double per_sample) const {
    const double second = squares[half] * per_sample, central = second - square(sum[half] * per_sample);
    return central > 1e-13 * second ? central : 0;
  }

  /// Takes in each lane's sum and sum of squares. Even and odd lanes are the halves.
  template <class Real>
  void add(const Real& lane_sums, const Real& lane_squares) {
    const std::array<double, 8> s = fold(lane_sums), q = fold(lane_squares);
    for (std::size_t half = 0; half < 2; ++half) {
      sum[half] += (s[half] + s[half + 4]) + (s[half + 2] + s[half + 6]);
      squares[half] += (q[half] + q[half + 4]) + (q[half + 2] + q[half + 6]);
    }
  }
};

/// The next inner samples for some of a block's scenarios.
struct InnerOrder {
  std::span<const std::uint32_t> scenarios;
  std::uint32_t substream;  ///< not used before for them
  std::size_t packs;        ///< for each
  double centre;
  std::span<InnerSums> sums;  ///< to add to: one for each mean of each scenario of the block
};

/// Adds one scenario's packs to its sums. `next()` gives an array with one pack for each mean.
template <class Real, std::size_t Means>
void add_packs(const InnerOrder& order, InnerSums* sums, const auto& next) {
  std::array<Real, Means> sum, squares;
  for (std::size_t k = 0; k < Means; ++k) sum[k] = squares[k] = 0;
  for (std::size_t pack = 0; pack < order.packs; ++pack) {
    const auto values = next();
    for (std::size_t k = 0; k < Means; ++k) {
      const Real value = Real(values[k]) - order.centre;
      sum[k] += value;
      squares[k] = fma(value, value, squares[k]);
    }
  }
  for (std::size_t k = 0; k < Means; ++k) sums[k].add(sum[k], squares[k]);
}

/// The two stages of a nested problem, a block of scenarios at a time. See `nested_model` for the easy way.
class Nest {
 public:
  using InnerSampler = std::function<void(const InnerOrder&)>;

  virtual ~Nest() = default;

  /// Draws the block's scenarios from its streams, and returns what samples inside them.
  [[nodiscard]] virtual InnerSampler draw(Block& block) const = 0;
  /// Draws the same scenarios, and takes one inner sample in each: a row for each mean. Returns true only if
  /// those drew no random number, which proves that they are the means themselves.
  [[nodiscard]] virtual bool value_once(Block& /*block*/, std::span<double> /*values*/) const {
    return false;
  }
  /// For a `widened` nest: multiplies each scenario's value by its likelihood ratio.
  virtual void weigh(Block& /*block*/, std::span<double> /*values*/) const {}
  virtual void interrupt() const {}

  std::size_t means = 1;
  Pace pace{1024, 4096, 1 << 22};
  bool thread_safe = true;
  /// Its author rules out rare inner values, rare scenarios and small atoms, so none is searched for.
  bool is_regular = false;
  /// The same problem with its scenarios drawn further out. A shortfall is sampled from it, if there is one.
  std::shared_ptr<const Nest> widened;
};

/// Its one output is named `probability`, `var`, `es` or `value`. Cost is counted in inner samples.
std::unique_ptr<Model> nested_model(std::shared_ptr<const Nest> nest, Measure measure);

namespace detail {

/// One sample's random numbers, and whether any was asked for.
class WatchedDraws {
 public:
  using Real = double;

  WatchedDraws(Block& block, std::uint64_t index) : sample_(block, index) {}

  double normal() { return used().normal(); }
  double uniform() { return used().uniform(); }
  double exponential() { return used().exponential(); }
  [[nodiscard]] bool drew() const { return drew_; }

 private:
  Sample<double>& used() {
    drew_ = true;
    return sample_;
  }

  Sample<double> sample_;
  bool drew_ = false;
};

template <class Outer, class Inner>
class FunctionNest : public Nest {
  using Scenario = std::invoke_result_t<Outer, Sample<double>&>;
  static constexpr std::size_t size = length<Scenario>;
  static constexpr std::size_t count = length<std::invoke_result_t<Inner, Scenario, Sample<double>&>>;

 public:
  FunctionNest(Outer outer, Inner inner) : outer_(std::move(outer)), inner_(std::move(inner)) {
    means = count;
  }

  [[nodiscard]] InnerSampler draw(Block& block) const override {
    return [this, &block, scenarios = Scenarios(block, outer_)](const InnerOrder& order) {
      vectorised([&]<class Real>() {
        Draws<Real> random(block.key(), order.substream);
        for (const std::uint32_t at : order.scenarios) {
          random.start(block.first() + at);
          const Scenario scenario = scenarios[at];
          add_packs<Real, count>(order, &order.sums[at * count],
                                 [&] { return as_array<Real>(inner_(scenario, random)); });
        }
      });
    };
  }

  [[nodiscard]] bool value_once(Block& block, std::span<double> values) const override {
    const Scenarios scenarios(block, outer_);
    for (std::size_t at = 0; at < block.size(); ++at) {
      WatchedDraws random(block, block.first() + at);
      const auto sample = as_array<double>(inner_(scenarios[at], random));
      if (random.drew()) return false;
      for (std::size_t k = 0; k < count; ++k) values[k * block.size() + at] = sample[k];
    }
    return true;
  }

 private:
  /// A block's scenarios, with a row for each of their numbers. Rows have room for whole packs.
  class Scenarios {
   public:
    Scenarios(Block& block, const Outer& outer)
        : lead_(block.first() % pack_size), row_(lead_ + block.size() + pack_size), numbers_(size * row_) {
      in_lanes(block, [&](auto& random) {
        const auto scenario = as_array<RealOf<decltype(random)>>(outer(random));
        for (std::size_t i = 0; i < size; ++i)
          scenario[i].store(&numbers_[i * row_ + lead_ + random.index() - block.first()]);
      });
    }

    Scenario operator[](std::size_t at) const {
      if constexpr (std::is_arithmetic_v<Scenario>) {
        return numbers_[lead_ + at];
      } else {
        Scenario scenario;
        for (std::size_t i = 0; i < size; ++i) scenario[i] = numbers_[i * row_ + lead_ + at];
        return scenario;
      }
    }

   private:
    std::size_t lead_, row_;
    std::vector<double> numbers_;
  };

  Outer outer_;
  Inner inner_;
};

}  // namespace detail

/// `outer(auto& random)` gives a scenario, and `inner(scenario, auto& random)` one sample of each mean in it.
/// Each returns a number or a std::array, in vector lanes; `inner` gets its scenario as doubles.
template <class Outer, class Inner>
std::unique_ptr<Model> nested_model(Outer outer, Inner inner, Measure measure) {
  return nested_model(
      std::make_shared<detail::FunctionNest<Outer, Inner>>(std::move(outer), std::move(inner)),
      std::move(measure));
}

}  // namespace telescope
