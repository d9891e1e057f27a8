#pragma once

#include <memory>
#include <mutex>
#include <utility>

#include "telescope/training.hpp"

namespace telescope {

/// Knowledge that one rank's threads share, with the model that it makes.
class Lesson {
 public:
  explicit Lesson(Knowledge knowledge) : knowledge_(std::move(knowledge)) {}

  [[nodiscard]] const Knowledge& knowledge() const { return knowledge_; }

  /// Made on the first call. `model` is the same on each.
  [[nodiscard]] const Model& applied_to(const Model& model) const {
    const std::lock_guard lock(mutex_);
    if (model.learner() == nullptr) throw InputError("this run's model was trained, and this one cannot be");
    if (!trained_) trained_ = model.learner()->trained(knowledge_);
    return *trained_;
  }

 private:
  Knowledge knowledge_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<const Model> trained_;
};

}  // namespace telescope
