#pragma once

#include <cstddef>
#include <vector>

#include "telescope/term.hpp"

namespace telescope {

/// The levels of a telescoping sum: `base` stands alone, and each one above it is a correction. For a
/// multi-index sum they are its `indices` instead.
struct Levels {
  int base = 0, finest = 0;
  std::vector<MultiIndex> indices{};

  [[nodiscard]] std::vector<Term> terms() const;
  /// In `terms()`, or past its end.
  [[nodiscard]] std::size_t place_of(Term term) const;
  void add(const std::vector<Term>& terms);
};

/// Each index that is nowhere above `edge`, after all those below it.
std::vector<MultiIndex> indices_up_to(MultiIndex edge);

/// The estimator numbers the levels of a chain downwards from the target, with no gaps. This gives such a
/// term the model's own numbers: the same without a chain, and no real level below it.
Term on_chain(Term term, const std::vector<int>& chain);

}  // namespace telescope
