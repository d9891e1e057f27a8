#pragma once

#include <stdexcept>

namespace telescope {

/// The request cannot be run as given. The command line exits 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A sample threw or was not finite. The command line exits 4.
class ModelError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace telescope
