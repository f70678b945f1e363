#include "io/catalog/catalog_text.hpp"

#include <zstd.h>

#include "core/text.hpp"
#include "io/bytes/names.hpp"
#include "io/bytes/paths.hpp"
#include "io/catalog/packing.hpp"
#include "io/codecs/base64.hpp"
#include "io/codecs/decompress.hpp"
#include "io/limits.hpp"

namespace eofkit::io::catalog {
namespace {

namespace fs = std::filesystem;

constexpr Index length_digits = 16;
constexpr std::string_view version_key = R"("eofkit_catalog")";
constexpr std::string_view index_key = R"("eofkit_index")";

constexpr Index block_memory = 4 * mebibyte;
constexpr std::size_t most_forms = 32;

/// Takes a token, and the white space before it. Tools may have laid the JSON out anew.
bool take_token(std::string_view& text, std::string_view token) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n\xef\xbb\xbf"), text.size()));
  const bool is_next = text.starts_with(token);
  if (is_next) text.remove_prefix(token.size());
  return is_next;
}

bool take_opening(std::string_view& text) {
  return take_token(text, "{") && take_token(text, version_key) && take_token(text, ":");
}

/// Where the index starts in the file.
Index find_index(const ByteSource& file) {
  const std::string start = file.text_at(0, 256);
  std::string_view rest = start;
  check_intact(take_opening(rest));
  const std::string_view number = rest.substr(0, rest.find(','));
  const Index version = parse_integer(trim(number)).value_or(0);
  if (version > format_version) {
    throw input_error("it is a catalog of version {}, and this eofkit reads up to {}. Update eofkit.",
                      version, format_version);
  }
  rest.remove_prefix(number.size());
  check_intact(version > 0 && take_token(rest, ",") && take_token(rest, index_key) && take_token(rest, ":") &&
               take_token(rest, "\""));
  return std::ssize(start) - std::ssize(rest);
}

/// Without slashes, which some writers of JSON escape.
std::string encoded(std::string_view bytes) {
  thread_local const std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> state(ZSTD_createCCtx(),
                                                                                   ZSTD_freeCCtx);
  if (!state) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(state.get(), ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size =
      ZSTD_compress2(state.get(), frame.data(), frame.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) throw failure("zstd failed: {}.", ZSTD_getErrorName(size));
  std::string text = to_base64(std::string_view(frame).substr(0, size));
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

std::string decoded(std::string text) {
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  const std::string frame = from_base64(text).value_or("");
  std::vector<std::byte> bytes;
  Index size = -1;
  try {
    size = decompress(Codec::zstd, std::as_bytes(std::span(frame)), largest_chunk, bytes);
  } catch (const Error&) {
    // Its words are for a chunk.
  }
  check_intact(size >= 0);
  return {reinterpret_cast<const char*>(bytes.data()), static_cast<std::size_t>(size)};
}

}  // namespace

bool is_catalog(const ByteSource& file) {
  const std::string start = file.text_at(0, 256);
  std::string_view rest = start;
  return take_opening(rest);
}

std::string opening_text() {
  return fmt::format("{{{}: {},\n{}: \"", version_key, format_version, index_key);
}

Contents::Contents(const std::shared_ptr<const ByteSource>& file)
    : name_(file->name()), text_at_([file, start = find_index(*file)](Index offset, Index count) {
        return file->text_at(start + offset, count);
      }) {
  read_table();
  if (!is_url(name_)) {
    follow_move(folder_of(name_));
    return;
  }
  for (const std::string_view entry : entries_) {
    if (is_url(name_from(entry))) continue;
    throw input_error(
        "it lists the local file {}, which a catalog from a server may not. If you trust it, download it "
        "first.",
        name_from(entry));
  }
}

Contents::Contents(std::string text)
    : text_at_([held = std::move(text)](Index offset, Index count) { return held.substr(offset, count); }) {
  read_table();
}

void Contents::read_table() {
  const Index size = parse_integer(text_at_(0, length_digits)).value_or(0);
  check_intact(size > 0);
  table_ = decoded(text_at_(length_digits, size));
  std::vector<Index> sizes;
  Unpacker unpacker(table_);
  unpacker(first_folder_, sizes, entries_);
  block_starts_ = {length_digits + size};
  for (const Index block_size : sizes) {
    check_intact(block_size > 0 && block_size < largest_variable - block_starts_.back());
    block_starts_.push_back(block_starts_.back() + block_size);
  }
}

/// The first file that is found in either place decides for all.
void Contents::follow_move(const std::string& folder) {
  if (folder == first_folder_ || is_url(first_folder_)) return;
  new_folder_ = folder;
  for (Index file = 0; file < size(); ++file) {
    const std::string first_name(name_from(entries_[file]));
    if (is_url(first_name)) continue;
    if (open_bytes(file_name(file))->has("")) return;
    if (open_bytes(first_name)->has("")) break;
  }
  new_folder_.clear();
}

std::string Contents::file_name(Index file) const {
  const std::string_view first_name = name_from(entries_[file]);
  if (new_folder_.empty() || is_url(first_name)) return std::string(first_name);
  return (new_folder_ / fs::path(first_name).lexically_relative(first_folder_)).lexically_normal();
}

Entry Contents::entry(Index file) const {
  Entry found = entry_from(entries_[file]);
  if (!new_folder_.empty()) found.name = file_name(file);
  return found;
}

std::string Contents::block_text(Index block) const {
  check_intact(block >= 0 && block < std::ssize(block_starts_) - 1);
  const Index size = block_starts_[block + 1] - block_starts_[block];
  std::string text = text_at_(block_starts_[block], size);
  check_intact(std::ssize(text) == size);
  return text;
}

std::shared_ptr<const std::string> Contents::block(Index block) const {
  std::unique_lock lock(mutex_);
  if (const auto known = blocks_.find(block); known != blocks_.end()) return known->second;
  lock.unlock();
  auto bytes = about(name_, [&] { return std::make_shared<const std::string>(decoded(block_text(block))); });
  if (std::ssize(*bytes) > block_memory) return bytes;
  lock.lock();
  if ((remembered_bytes_ += std::ssize(*bytes) + 256) > block_memory) {
    blocks_.clear();
    remembered_bytes_ = std::ssize(*bytes);
  }
  return blocks_[block] = std::move(bytes);
}

std::shared_ptr<const Form> Contents::form(Index block) const {
  std::unique_lock lock(mutex_);
  if (const auto known = forms_.find(block); known != forms_.end()) return known->second;
  lock.unlock();
  auto found = std::make_shared<const Form>(form_from(*this->block(block)));
  lock.lock();
  if (forms_.size() == most_forms) forms_.clear();
  return forms_[block] = std::move(found);
}

Index Draft::add_block(std::string_view bytes) { return add_text(encoded(bytes)); }

Index Draft::add_text(std::string text) {
  if (const auto known = numbers_.find(text); known != numbers_.end()) return known->second;
  bytes_ += std::ssize(text);
  const Index number = std::ssize(blocks_);
  numbers_.emplace(blocks_.emplace_back(std::move(text)), number);
  return number;
}

void Draft::add(const Entry& entry) { bytes_ += std::ssize(entries_.emplace_back(bytes_of_record(entry))); }

void Draft::adopt(Entry entry, const std::shared_ptr<const Contents>& from) {
  if (std::exchange(donor_, from) != from) adopted_ = {};
  entry.for_each_block([&](Index& block) {
    if (!adopted_.contains(block)) adopted_.emplace(block, add_text(from->block_text(block)));
    block = adopted_[block];
  });
  add(entry);
}

std::string Draft::text(const std::string& folder) const {
  std::vector<Index> sizes;
  for (const std::string& block : blocks_) sizes.push_back(std::ssize(block));
  const std::string table = encoded(packed(folder, sizes, entries_));
  std::string all = fmt::format("{:0{}}{}", table.size(), length_digits, table);
  all.reserve(all.size() + bytes_);
  for (const std::string& block : blocks_) all += block;
  return all;
}

std::string lasting_name(const std::string& name) {
  if (is_url(name)) return name;
  // The file itself may be a link, which is to be followed anew each time.
  const fs::path path = fs::absolute(name.substr(0, name.find_last_not_of('/') + 1));
  return (resolved(path.parent_path()) / path.filename()).lexically_normal();
}

std::string folder_of(const std::string& catalog) {
  return is_url(catalog) ? catalog.substr(0, catalog.rfind('/')) : resolved(catalog).parent_path().string();
}

}  // namespace eofkit::io::catalog
