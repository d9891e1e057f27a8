#include "estimator/levels.hpp"

#include <algorithm>
#include <limits>

namespace telescope {

std::vector<Term> Levels::terms() const {
  if (!indices.empty()) {
    std::vector<Term> mixed(indices.size());
    std::ranges::transform(indices, mixed.begin(), Term::mixed);
    return mixed;
  }
  std::vector<Term> terms{Term::alone(base)};
  for (int level = base + 1; level <= finest; ++level) terms.push_back(Term::correction(level));
  return terms;
}

std::size_t Levels::place_of(Term term) const {
  constexpr std::size_t nowhere = std::numeric_limits<std::size_t>::max();
  if (indices.empty())
    return term.level >= base && term.coupled() == (term.level > base) ? term.level - base : nowhere;
  const auto found = std::ranges::lower_bound(indices, term.index);
  return found != indices.end() && *found == term.index ? found - indices.begin() : nowhere;
}

void Levels::add(const std::vector<Term>& terms) {
  for (const Term term : terms) {
    finest = std::max(finest, term.level);
    if (term.is_mixed()) indices.insert(std::ranges::upper_bound(indices, term.index), term.index);
  }
}

std::vector<MultiIndex> indices_up_to(MultiIndex edge) {
  std::vector<MultiIndex> all{MultiIndex{}};
  for (std::size_t d = edge.size(); d-- > 0;) {
    for (std::size_t n = 0, count = all.size() * edge[d]; n < count; ++n)
      ++all.emplace_back(MultiIndex(all[n]))[d];
  }
  return all;
}

Term on_chain(Term term, const std::vector<int>& chain) {
  const auto actual = [&](int level) {
    if (chain.empty() || level == Term::none || level > chain.back()) return level;
    const int below_top = chain.back() - level;
    return below_top < std::ssize(chain) ? chain.rbegin()[below_top] : Term::none - 1;
  };
  term.level = actual(term.level);
  term.coarse = actual(term.coarse);
  return term;
}

}  // namespace telescope
