// What the samples may have missed, where the model can bound it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "estimator/evidence.hpp"

namespace telescope {

/// The greatest chance of an event that so many samples may well have missed: the rule of three.
double unseen_chance(std::uint64_t samples);

/// Whether the model shows that events of this chance move the output by less than a quarter of its target.
bool rare_events_are_negligible(const Goal& goal, const Evidence& evidence, std::size_t output,
                                double chance);

/// The same for the events that a term's samples may have missed. It then need not show its own variance.
bool unseen_is_negligible(const Goal& goal, const Evidence& evidence, Term term, std::size_t output);

/// The least error to report, for what the samples may have missed.
double unseen_error(const Goal& goal, const Evidence& evidence, const Levels& levels, std::size_t output);

/// About the error that the run will report: its target, or less where it overshoots.
double error_scale(const Goal& goal, const Evidence& evidence, std::size_t output);

}  // namespace telescope
