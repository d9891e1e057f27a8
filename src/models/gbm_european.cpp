#include "models/gbm_path.hpp"

namespace telescope {
namespace {

template <class Number>
struct European : Watch<Number> {};

}  // namespace

void sample_european(Block& block, const Contract& contract, const Gbm& gbm) {
  sample_paths<European>(block, contract, gbm);
}

}  // namespace telescope
