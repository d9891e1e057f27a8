#include "store/hdf5_image.hpp"

#include <hdf5.h>

#include <array>
#include <cstdint>
#include <mutex>
#include <nlohmann/json.hpp>
#include <span>
#include <stdexcept>
#include <vector>

namespace telescope {
namespace {

constexpr const char* row_count = "table_rows";

/// One thread's use of the library. Most builds of it are not thread-safe, and it tells open files apart by
/// their names alone.
class Session {
 public:
  [[nodiscard]] const char* image_name() const { return name_.c_str(); }

 private:
  static inline std::mutex mutex;
  static inline std::uint64_t count = 0;
  std::lock_guard<std::mutex> lock_{mutex};
  std::string name_ = "/dev/null/image-" + std::to_string(++count);
};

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

void each_cell(const Document& value, const auto& use) {
  if (!value.is_array()) return use(value);
  for (const Document& item : value) each_cell(item, use);
}

/// Writes the values side by side in this shape, followed by their own.
void write_values(hid_t group, const std::string& name, std::span<const Document* const> values,
                  std::vector<hsize_t> shape = {}) {
  const Document* first = values.front();
  for (; first != nullptr && first->is_array(); first = first->empty() ? nullptr : &first->front())
    shape.push_back(first->size());

  const Handle space(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr));
  const auto write = [&](hid_t type, const auto& convert) {
    const auto size = static_cast<std::size_t>(H5Sget_simple_extent_npoints(space));
    std::vector<decltype(convert(*first))> data;
    data.reserve(size + 1);
    for (const Document* value : values)
      each_cell(*value, [&](const Document& cell) { data.push_back(convert(cell)); });
    if (data.size() != size) throw std::logic_error("the rows of " + name + " differ in length");
    if (shape.empty()) {
      const Handle attribute(H5Acreate2(group, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT));
      checked(H5Awrite(attribute, type, data.data()));
    } else {
      const Handle dataset(
          H5Dcreate2(group, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
      checked(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data.data()));
    }
  };

  switch (first == nullptr ? Document::value_t::number_float : first->type()) {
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

void write_value(hid_t group, const std::string& name, const Document& value) {
  write_values(group, name, std::array{&value});
}

void write_table(hid_t group, const Document& rows) {
  write_value(group, row_count, rows.size());
  if (rows.empty()) return;
  for (const auto& [name, first] : rows.front().items()) {
    std::vector<const Document*> column;
    for (const Document& row : rows) column.push_back(&row.at(name));
    write_values(group, name, column, {rows.size()});
  }
}

void write_group(hid_t group, const Document& record) {
  for (const auto& [name, value] : record.items()) {
    const bool table = value.is_array() && (value.empty() || value.front().is_object());
    if (table || value.is_object()) {
      const Handle inner(H5Gcreate2(group, name.c_str(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
      table ? write_table(inner, value) : write_group(inner, value);
    } else if (!value.is_null()) {
      write_value(group, name, value);
    }
  }
}

// Reading

Document nest(std::span<const hsize_t> shape, const auto& next_cell) {
  if (shape.empty()) return next_cell();
  Document::array_t list;
  list.reserve(shape.front());
  for (hsize_t i = 0; i < shape.front(); ++i) list.push_back(nest(shape.subspan(1), next_cell));
  return list;
}

template <class Fetch>
Document read_values(hid_t stored_type, hid_t space, const Fetch& fetch) {
  std::vector<hsize_t> shape(checked(H5Sget_simple_extent_ndims(space)));
  H5Sget_simple_extent_dims(space, shape.data(), nullptr);
  const auto read = [&]<class Cell>(hid_t type, Cell /*kind*/, const auto& convert) {
    std::vector<Cell> data(checked(H5Sget_simple_extent_npoints(space)));
    if (!data.empty()) checked(fetch(type, data.data()));
    std::size_t next = 0;
    return nest(shape, [&] { return convert(data.at(next++)); });
  };

  const H5T_class_t kind = H5Tget_class(stored_type);
  if (kind == H5T_STRING) {
    return read(Handle(text_type()), static_cast<char*>(nullptr), [](char* text) {
      std::string copy = text == nullptr ? "" : text;
      H5free_memory(text);
      return copy;
    });
  }
  if (kind == H5T_ENUM)
    return read(Handle(bool_type()), std::int8_t{}, [](std::int8_t flag) { return flag != 0; });
  if (kind != H5T_INTEGER) return read(H5T_NATIVE_DOUBLE, 0.0, std::identity());
  return H5Tget_sign(stored_type) == H5T_SGN_NONE ? read(H5T_NATIVE_UINT64, std::uint64_t{}, std::identity())
                                                  : read(H5T_NATIVE_INT64, std::int64_t{}, std::identity());
}

template <class Info>
herr_t add_name(hid_t /*group*/, const char* name, const Info* /*info*/, void* names) {
  static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  return 0;
}

Document to_rows(Document columns) {
  Document rows = Document::array();
  const std::size_t count = columns[row_count];
  for (const auto& [name, column] : columns.items()) {
    if (!column.is_array()) continue;
    for (std::size_t i = 0; i < count; ++i)
      with_room(rows[i], columns.size())[name] = std::move(column.at(i));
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
  with_room(record, record.size() + names.size());
  for (const std::string& name : names) {
    const Handle child(H5Oopen(group, name.c_str(), H5P_DEFAULT));
    const auto fetch = [&](hid_t type, void* data) {
      return H5Dread(child, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data);
    };
    record[name] = H5Iget_type(child) == H5I_GROUP
                       ? read_group(child, depth + 1)
                       : read_values(Handle(H5Dget_type(child)), Handle(H5Dget_space(child)), fetch);
  }
  if (record.contains(row_count)) return to_rows(std::move(record));
  return record;
}

}  // namespace

std::string to_hdf5(const Document& document) {
  const Session session;
  const Handle file(H5Fcreate(session.image_name(), H5F_ACC_TRUNC, H5P_DEFAULT, Handle(in_memory())));
  write_group(file, document);
  checked(H5Fflush(file, H5F_SCOPE_GLOBAL));
  std::string image(checked(H5Fget_file_image(file, nullptr, 0)), '\0');
  checked(H5Fget_file_image(file, image.data(), image.size()));
  return image;
}

Document from_hdf5(const std::string& image) {
  const Session session;
  const Handle access(in_memory());
  checked(H5Pset_file_image(access, const_cast<char*>(image.data()), image.size()));  // it takes a copy
  const Handle file(H5Fopen(session.image_name(), H5F_ACC_RDONLY, access));
  return read_group(Handle(H5Gopen2(file, "/", H5P_DEFAULT)), 0);
}

}  // namespace telescope
