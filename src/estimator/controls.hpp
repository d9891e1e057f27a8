#pragma once

#include <cstddef>
#include <vector>

#include "reduction/tuned_model.hpp"
#include "stats/statistics.hpp"

namespace telescope {

/// A regression pilot on one term, and that term's weight in the work Σ weight·√V.
struct Probe {
  Statistics statistics;
  double weight = 1;
};

struct ControlFit {
  std::vector<double> coefficients;
  double plain_work = 0, work = 0;  ///< Σ weight·√V without and with the controls
};

/// The one set of coefficients that makes an output's work least over all the probed terms. `unpaired`
/// is the first of those terms without antithetic pairs.
ControlFit fit_controls(const ProbeLayout& layout, const std::vector<Probe>& probes, const Probe& unpaired,
                        std::size_t output);

/// No reduction may take away more than all but this fraction of a standard deviation. A payoff can look
/// exactly linear until a rare event; what is left keeps the run long enough to meet it.
inline constexpr double least_residual = 0.02;

}  // namespace telescope
