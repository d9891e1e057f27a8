// Ranks share one job, so they must have asked for the same one.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "runtime/transport.hpp"
#include "telescope/model.hpp"

namespace telescope {

/// What a rank was asked to do, as pairs such as {"--seed", "1"}.
using Facts = std::vector<std::pair<std::string, std::string>>;

/// All that a model declares.
Facts facts_of(const Model& model);

/// Collective. Throws InputError on every rank, naming the first fact on which one differs from rank 0.
void require_agreement(Transport& transport, const Facts& facts);

/// How ranks that are meant to differ, or a solver that uses MPI, get jobs of their own.
inline constexpr const char* separate_jobs =
    "give each rank a job of its own: comm=MPI.COMM_SELF in Python, run(model, settings, MPI_COMM_SELF) in "
    "C++, "
    "or separate commands";

}  // namespace telescope
