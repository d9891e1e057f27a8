// A document as an HDF5 file. A record is a group, a single value an attribute, a list a dataset, and a list
// of records a group with the attribute `table_rows` and a dataset for each column. A null is left out.
#pragma once

#include <string>

#include "store/document.hpp"

namespace telescope {

/// The file's bytes. It is built in memory, since the library cannot recover from a failed write.
std::string to_hdf5(const Document& document);

/// Throws std::runtime_error where the bytes are not such a file.
Document from_hdf5(const std::string& image);

}  // namespace telescope
