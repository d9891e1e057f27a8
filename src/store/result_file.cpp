#include "store/result_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/crc.hpp>
#include <nlohmann/json.hpp>
#include <system_error>
#include <utility>

#include "store/hdf5_image.hpp"
#include "store/whole_file.hpp"
#include "telescope/error.hpp"

namespace telescope {
namespace {

namespace fs = std::filesystem;

constexpr const char* format_name = "telescope-result";
constexpr int format_version = 1;

// HDF5 checks none of its data, and can crash on damaged structure. So a checksum follows the file's end,
// where readers do not look. A tool that edits the file cuts it off, and the file is then taken as it is.
constexpr std::string_view seal_mark = "\ntelescope crc32 ";
constexpr std::size_t seal_size = seal_mark.size() + 9;

std::string seal(std::string_view image) {
  boost::crc_32_type crc;
  crc.process_bytes(image.data(), image.size());
  return fmt::format("{}{:08x}\n", seal_mark, crc.checksum());
}

std::string to_image(const Record& record) {
  Document document = to_document(record);
  document["format"] = format_name;
  document["format_version"] = format_version;
  return to_hdf5(document);
}

Document unseal(const std::string& bytes) {
  if (!bytes.starts_with("\x89HDF")) throw InputError("not an HDF5 file");
  const auto image = std::string_view(bytes).substr(0, bytes.size() - std::min(seal_size, bytes.size()));
  if (bytes.compare(image.size(), seal_mark.size(), seal_mark) == 0 &&
      bytes.substr(image.size()) != seal(image)) {
    throw std::runtime_error("its checksum does not match");
  }
  Document document = from_hdf5(bytes);
  if (document["format"] != format_name) throw InputError("not a Telescope result file");
  if (document["format_version"].get<int>() > format_version) {
    throw InputError(fmt::format("written in format {} by a newer Telescope; this one reads up to format {}",
                                 document["format_version"].get<int>(), format_version));
  }
  return document;
}

bool taken(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

/// Whether both come from one run, and `ours` has taken it further and is nowhere less accurate.
bool supersedes(const Report& ours, const Report& theirs) {
  const bool same_run = ours.model == theirs.model && ours.seed == theirs.seed && !ours.history.empty() &&
                        !theirs.history.empty() && ours.history[0].estimate == theirs.history[0].estimate;
  const auto no_worse = [](const OutputResult& a, const OutputResult& b) { return !(a.rmse > b.rmse); };
  return same_run && ours.cost >= theirs.cost && std::ranges::equal(ours.outputs, theirs.outputs, no_worse);
}

}  // namespace

ResultFile::ResultFile(const fs::path& path, Mode mode)
    : path_(path),
      numbered_from_(fs::path(path).replace_extension()),
      may_replace_(mode == Mode::replacing || mode == Mode::continued),
      holds_this_run_(mode == Mode::continued) {
  const auto refuse = [&](const std::string& cause) {
    throw InputError(fmt::format("{}{}: {}", mode == Mode::continued ? "" : "--out ", path_.string(), cause));
  };
  try {
    if (mode == Mode::numbered) {
      take_next_number();
      return;
    }
    const fs::file_status status = fs::status(path_);
    if (!path_.has_filename() || (fs::exists(status) && !fs::is_regular_file(status)))
      refuse("must name a file");
    if (fs::is_symlink(path_) && may_replace_) path_ = fs::weakly_canonical(path_);
    lock_ = WriteLock::try_for(path_);
    if (!lock_) refuse("another run is writing this file");
    if (taken(path_) && !may_replace_)
      refuse("the file exists; choose another name, add --overwrite, or use resume");
    last_seal_ = last_bytes(path_, seal_size);
  } catch (const std::system_error& error) {
    refuse("cannot be written: " + error.code().message());
  }
}

void ResultFile::take_next_number() {
  do {
    path_ = fmt::format("{}-{}.h5", numbered_from_.string(), ++number_);
    lock_ = taken(path_) ? nullptr : WriteLock::try_for(path_);
  } while (!lock_ || taken(path_));
}

bool ResultFile::publish(const std::string& image) {
  Draft draft(path_, image);
  if (!may_replace_) return draft.publish(path_, false);
  return draft.publish_if(path_, [&] { return !taken(path_) || last_bytes(path_, seal_size) == last_seal_; });
}

bool ResultFile::take_back_name(const Report& report, const std::string& image) {
  if (lost_path_.empty() || !report.ok()) return false;
  const std::string their_seal = last_bytes(lost_path_, seal_size);
  try {
    if (!supersedes(report, load_result(lost_path_).report)) return false;
  } catch (const InputError&) {
    return false;
  }
  if (!Draft(lost_path_, image).publish_if(lost_path_, [&] {
        return last_bytes(lost_path_, seal_size) == their_seal;
      }))
    return false;
  std::error_code ignored;
  if (last_bytes(path_, seal_size) == last_seal_) fs::remove(path_, ignored);
  path_ = std::exchange(lost_path_, {});
  return true;
}

void ResultFile::save(const Record& record) {
  std::string image = to_image(record);
  const std::string new_seal = seal(image);
  image += new_seal;
  try {
    // Something has taken the name since we looked: keep both.
    while (!take_back_name(record.report, image) && !publish(image)) {
      if (may_replace_ && lost_path_.empty()) lost_path_ = path_;
      may_replace_ = holds_this_run_ = false;
      take_next_number();
    }
  } catch (const std::system_error& error) {
    throw std::system_error(error.code(), "cannot write " + path_.string());
  }
  last_seal_ = new_seal;
  may_replace_ = holds_this_run_ = true;
}

Record load_result(const fs::path& path) {
  const std::string bytes = read_whole_file(path, path.string());
  try {
    return to_record(unseal(bytes));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path.string(), error.what()));
  } catch (const std::exception& error) {
    throw InputError(fmt::format("{}: the file is damaged or incomplete ({})", path.string(), error.what()));
  }
}

}  // namespace telescope
