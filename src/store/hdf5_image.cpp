#include "store/hdf5_image.hpp"

#include <hdf5.h>

#include <cstdint>
#include <nlohmann/json.hpp>
#include <span>
#include <stdexcept>
#include <vector>

namespace telescope {
namespace {

constexpr const char* row_count = "table_rows";

template <class Status>
Status checked(Status status) {
  if (status < 0) throw std::runtime_error("the HDF5 library reported an error");
  return status;
}

class Handle {
 public:
  explicit Handle(hid_t id) : id_(checked(id)) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { H5Idec_ref(id_); }
  operator hid_t() const { return id_; }  // NOLINT(*-explicit-*)

 private:
  hid_t id_;
};

hid_t text_type() {
  const hid_t type = H5Tcopy(H5T_C_S1);
  H5Tset_size(type, H5T_VARIABLE);
  H5Tset_cset(type, H5T_CSET_UTF8);
  return type;
}

// The enumeration that h5py reads as bool.
hid_t bool_type() {
  const hid_t type = H5Tenum_create(H5T_NATIVE_INT8);
  for (const std::int8_t value : {std::int8_t{0}, std::int8_t{1}})
    H5Tenum_insert(type, value != 0 ? "TRUE" : "FALSE", &value);
  return type;
}

hid_t in_memory() {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_fapl_core(access, 1 << 16, false);
  return access;
}

// Writing

void write_values(hid_t group, const std::string& name, const Document& value) {
  std::vector<hsize_t> shape;
  std::vector<const Document*> cells{&value};
  while (!cells.empty() && cells.front()->is_array()) {
    shape.push_back(cells.front()->size());
    std::vector<const Document*> inner;
    for (const Document* list : cells) {
      for (const Document& cell : *list) inner.push_back(&cell);
    }
    cells = std::move(inner);
  }

  const Handle space(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr));
  const auto write = [&](hid_t type, const auto& convert) {
    std::vector<decltype(convert(value))> data;
    data.reserve(cells.size() + 1);
    for (const Document* cell : cells) data.push_back(convert(*cell));
    if (shape.empty()) {
      const Handle attribute(H5Acreate2(group, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT));
      checked(H5Awrite(attribute, type, data.data()));
    } else {
      const Handle dataset(
          H5Dcreate2(group, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
      checked(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data.data()));
    }
  };

  switch (cells.empty() ? Document::value_t::number_float : cells.front()->type()) {
    case Document::value_t::string:
      return write(Handle(text_type()),
                   [](const Document& d) { return d.get_ref<const std::string&>().c_str(); });
    case Document::value_t::boolean:
      return write(Handle(bool_type()),
                   [](const Document& d) { return static_cast<std::int8_t>(d.get<bool>()); });
    case Document::value_t::number_integer:
      return write(H5T_NATIVE_INT64, [](const Document& d) { return d.get<std::int64_t>(); });
    case Document::value_t::number_unsigned:
      return write(H5T_NATIVE_UINT64, [](const Document& d) { return d.get<std::uint64_t>(); });
    default:
      return write(H5T_NATIVE_DOUBLE, [](const Document& d) { return d.get<double>(); });
  }
}

Document to_columns(const Document& rows) {
  Document columns{{row_count, rows.size()}};
  for (const Document& row : rows) {
    for (const auto& [name, cell] : row.items()) columns[name].push_back(cell);
  }
  return columns;
}

void write_group(hid_t group, const Document& record) {
  for (const auto& [name, value] : record.items()) {
    const bool table = value.is_array() && (value.empty() || value.front().is_object());
    if (table || value.is_object()) {
      const Handle inner(H5Gcreate2(group, name.c_str(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
      write_group(inner, table ? to_columns(value) : value);
    } else if (!value.is_null()) {
      write_values(group, name, value);
    }
  }
}

// Reading

Document nest(const std::vector<Document>& cells, std::size_t& next, std::span<const hsize_t> shape) {
  if (shape.empty()) return cells.at(next++);
  Document list = Document::array();
  for (hsize_t i = 0; i < shape.front(); ++i) list.push_back(nest(cells, next, shape.subspan(1)));
  return list;
}

template <class Fetch>
Document read_values(hid_t stored_type, hid_t space, const Fetch& fetch) {
  std::vector<hsize_t> shape(checked(H5Sget_simple_extent_ndims(space)));
  H5Sget_simple_extent_dims(space, shape.data(), nullptr);
  std::vector<Document> cells;
  const auto read = [&]<class Cell>(hid_t type, Cell /*kind*/, const auto& convert) {
    std::vector<Cell> data(checked(H5Sget_simple_extent_npoints(space)));
    if (!data.empty()) checked(fetch(type, data.data()));
    for (const Cell& cell : data) cells.emplace_back(convert(cell));
  };

  const H5T_class_t kind = H5Tget_class(stored_type);
  if (kind == H5T_STRING) {
    read(Handle(text_type()), static_cast<char*>(nullptr), [](char* text) {
      std::string copy = text == nullptr ? "" : text;
      H5free_memory(text);
      return copy;
    });
  } else if (kind == H5T_ENUM) {
    read(Handle(bool_type()), std::int8_t{}, [](std::int8_t flag) { return flag != 0; });
  } else if (kind == H5T_INTEGER && H5Tget_sign(stored_type) == H5T_SGN_NONE) {
    read(H5T_NATIVE_UINT64, std::uint64_t{}, std::identity());
  } else if (kind == H5T_INTEGER) {
    read(H5T_NATIVE_INT64, std::int64_t{}, std::identity());
  } else {
    read(H5T_NATIVE_DOUBLE, 0.0, std::identity());
  }
  std::size_t next = 0;
  return nest(cells, next, shape);
}

template <class Info>
herr_t add_name(hid_t /*group*/, const char* name, const Info* /*info*/, void* names) {
  static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  return 0;
}

Document to_rows(const Document& columns) {
  Document rows = Document::array();
  for (const auto& [name, column] : columns.items()) {
    if (!column.is_array()) continue;
    for (std::size_t i = 0; i < columns[row_count].get<std::size_t>(); ++i) rows[i][name] = column.at(i);
  }
  return rows;
}

Document read_group(hid_t group, int depth) {
  if (depth > 8) throw std::runtime_error("its groups are nested too deeply");
  Document record = Document::object();
  std::vector<std::string> names;
  checked(H5Aiterate2(group, H5_INDEX_NAME, H5_ITER_INC, nullptr, add_name<H5A_info_t>, &names));
  for (const std::string& name : names) {
    const Handle attribute(H5Aopen(group, name.c_str(), H5P_DEFAULT));
    record[name] = read_values(Handle(H5Aget_type(attribute)), Handle(H5Aget_space(attribute)),
                               [&](hid_t type, void* data) { return H5Aread(attribute, type, data); });
  }
  names.clear();
  checked(H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, nullptr, add_name<H5L_info_t>, &names));
  for (const std::string& name : names) {
    const Handle child(H5Oopen(group, name.c_str(), H5P_DEFAULT));
    const auto fetch = [&](hid_t type, void* data) {
      return H5Dread(child, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data);
    };
    record[name] = H5Iget_type(child) == H5I_GROUP
                       ? read_group(child, depth + 1)
                       : read_values(Handle(H5Dget_type(child)), Handle(H5Dget_space(child)), fetch);
  }
  return record.contains(row_count) ? to_rows(record) : record;
}

}  // namespace

std::string to_hdf5(const Document& document) {
  const Handle file(H5Fcreate("/dev/null/image", H5F_ACC_TRUNC, H5P_DEFAULT, Handle(in_memory())));
  write_group(file, document);
  checked(H5Fflush(file, H5F_SCOPE_GLOBAL));
  std::string image(checked(H5Fget_file_image(file, nullptr, 0)), '\0');
  checked(H5Fget_file_image(file, image.data(), image.size()));
  return image;
}

Document from_hdf5(const std::string& image) {
  const Handle access(in_memory());
  checked(H5Pset_file_image(access, const_cast<char*>(image.data()), image.size()));  // it takes a copy
  const Handle file(H5Fopen("/dev/null/image", H5F_ACC_RDONLY, access));
  return read_group(Handle(H5Gopen2(file, "/", H5P_DEFAULT)), 0);
}

}  // namespace telescope
