#include <malloc.h>

#include "models/catalogue.hpp"
#include "telescope/run.hpp"

int main(int argc, char** argv) {
  // Blocks and HDF5 buffers come and go. Kept, their memory need not be mapped afresh each time.
  mallopt(M_MMAP_THRESHOLD, 16 << 20);  // NOLINT(concurrency-mt-unsafe): no thread has started
  mallopt(M_TRIM_THRESHOLD, 64 << 20);  // NOLINT(concurrency-mt-unsafe)
  return telescope::command_line(argc, argv, telescope::built_in_models());
}
