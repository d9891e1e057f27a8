#pragma once

#include "estimator/goal.hpp"
#include "estimator/sampler.hpp"
#include "telescope/training.hpp"

namespace telescope {

struct Trained {
  Knowledge knowledge;
  double cost = 0, seconds = 0;
};

/// Lets the goal's model, a Learner, train on the sampler's workers.
Trained train(const Goal& goal, Sampler& sampler);

/// Whether a model that was trained for an earlier target leaves too little room for this one.
bool needs_retraining(const Goal& goal, const Model& trained, double estimate);

}  // namespace telescope
