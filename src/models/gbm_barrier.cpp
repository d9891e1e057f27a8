#include "models/gbm_path.hpp"

namespace telescope {
namespace {

template <class Number>
struct Barrier : Watch<Number> {
  void move(const Number& next, double h, const Number& vol, const auto& /*drawn*/) {
    survival.move(this->spot, next, vol * vol * h);
  }

  [[nodiscard]] Number payoff(double strike) const {
    return (this->gbm.knocks_in ? 1.0 - survival.chance() : survival.chance()) *
           this->contract.vanilla(this->spot, strike);
  }

  Survival<Number> survival{this->gbm.barrier, this->gbm.barrier_side, this->spot};
};

}  // namespace

void sample_barrier(Block& block, const Contract& contract, const Gbm& gbm) {
  sample_paths<Barrier>(block, contract, gbm);
}

}  // namespace telescope
