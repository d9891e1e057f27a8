#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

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

/// For a model to throw where it knows which sample of its block failed. For any other exception the engine
/// finds that out by running parts of the block again.
class SampleError : public std::runtime_error {
 public:
  SampleError(std::uint64_t index, const std::string& cause) : std::runtime_error(cause), index(index) {}

  std::uint64_t index;
};

}  // namespace telescope
