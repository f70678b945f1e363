#include "io/formats/grib/scan.hpp"

#include "core/stop.hpp"
#include "core/text.hpp"
#include "io/formats/grib/eccodes.hpp"

namespace eofkit::io::grib {
namespace {

constexpr Index smallest_piece = 4 * mebibyte;
/// It usually holds the end of one message and the header of the next.
constexpr Index smallest_window = 4 * kibibyte;
constexpr Index largest_window = 512 * kibibyte;

/// The part of a file that was read last.
class Window {
 public:
  explicit Window(const ByteSource& bytes) : bytes_(bytes) {}

  /// As many of these bytes as the file has.
  std::string_view fetch(Index offset, Index count) {
    if (offset < start_ || offset + count > start_ + std::ssize(text_)) {
      text_ = bytes_.text_at(offset, std::max(count, smallest_window));
      start_ = offset;
    }
    return std::string_view(text_).substr(offset - start_, count);
  }

  /// The first place in `range` that starts like a message, or like one that the file cuts short. Else its
  /// end.
  Index find_message(Range range) {
    constexpr Index signature = 8;
    for (Index reach = 1; !range.empty();
         range.begin += std::exchange(reach, std::min(16 * reach, largest_window))) {
      const std::string_view text = fetch(range.begin, reach + signature);
      for (auto at = text.find("GRIB"); at < static_cast<std::size_t>(reach);
           at = text.find("GRIB", at + 1)) {
        if (starts_message(text.substr(at)) || text.size() - at < signature)
          return std::min(range.end, range.begin + static_cast<Index>(at));
      }
    }
    return range.end;
  }

 private:
  const ByteSource& bytes_;
  Index start_ = 0;
  std::string text_;
};

Error broken_message(Index offset) {
  return input_error(
      "the file is truncated or damaged: the message at byte {} does not end where it says. {}", offset,
      replace_the_file);
}

/// Keeps those of a file's records that do not lie within an earlier message, and returns the bytes between
/// them that are too many for a heading or for padding.
Index follow_messages(std::span<const Record> found, Index size, std::vector<Record>& kept) {
  Index stray = 0;
  Range last;
  const auto pass_to = [&](Index offset, Index neighbour) {
    if (offset - last.end > std::max(kibibyte, neighbour / 4)) stray += offset - last.end;
  };
  for (const Record& record : found) {
    if (record.message.begin < last.end && record.message != last) continue;
    pass_to(record.message.begin, record.message.size());
    last = record.message;
    kept.push_back(record);
  }
  pass_to(size, last.size());
  return stray;
}

}  // namespace

bool is_grib(const ByteSource& bytes) {
  const std::string start = bytes.text_at(0, 64 * kibibyte);
  for (auto at = start.find("GRIB"); at != std::string::npos; at = start.find("GRIB", at + 1)) {
    if (starts_message(std::string_view(start).substr(at))) return true;
  }
  return false;
}

void Scanner::scan(const ByteSource& bytes, Index file, Index piece, Index pieces) {
  require_eccodes();
  const Index size = bytes.size();
  pieces = std::clamp<Index>(size / smallest_piece, 1, pieces);
  if (piece >= pieces) return;
  if (piece == 0) findings_.ends.push_back({file, size});
  const Range own = even_share(size, pieces, piece);
  Window window(bytes);
  std::string buffer;
  bool is_between_messages = piece == 0;
  for (Index at = own.begin; (at = window.find_message({at, own.end})) < own.end;) {
    throw_if_stopped();
    const std::optional<Message> message =
        parse_message([&](Index offset, Index count) { return window.fetch(at + offset, count); }, size - at);
    if (!message) {
      findings_.broken.push_back({file, at++});
      if (is_between_messages) return;
      continue;
    }
    for (Index field = 0; field < std::ssize(message->fields); ++field) {
      Record record = about(fmt::format("the message at byte {}", at), [&] {
        return describer_.record_of(
            message->fields[field],
            describer_.needs_values() ? single_field(window.fetch(at, message->length), field, buffer) : "");
      });
      record.file = file;
      record.message = {at, at + message->length};
      record.field = field;
      findings_.inventory.records.push_back(record);
    }
    at += message->length;
    is_between_messages = true;
  }
}

Inventory join_findings(std::vector<std::string> files, std::vector<Findings> all, Journal& journal) {
  Inventory inventory;
  inventory.files = std::move(files);
  inventory.keys = all.front().inventory.keys;
  const std::vector<Index> numbers = offsets_of({0, std::ssize(inventory.files)});
  std::vector<Index> sizes(numbers.size());
  std::vector<std::pair<Index, Index>> broken;
  for (Findings& findings : all) {
    inventory.add(std::exchange(findings.inventory, {}), numbers);
    for (const auto [file, size] : findings.ends) sizes[file] = size;
    for (const auto [file, offset] : findings.broken) broken.emplace_back(file, offset);
  }
  inventory.sort();
  std::ranges::sort(broken);

  const std::vector<Record> found = std::exchange(inventory.records, {});
  inventory.records.reserve(found.size());
  auto next_broken = broken.begin();
  bool has_noticed = false;
  for (const Index file : numbers) {
    const std::span<const Record> own(std::ranges::lower_bound(found, file, {}, &Record::file),
                                      std::ranges::upper_bound(found, file, {}, &Record::file));
    const Index stray = follow_messages(own, sizes[file], inventory.records);
    about(inventory.files[file], [&] {
      for (; next_broken != broken.end() && next_broken->first == file; ++next_broken) {
        const auto holds_it = [&](const Record& record) {
          return record.message.contains(next_broken->second);
        };
        if (std::ranges::none_of(own, holds_it)) throw broken_message(next_broken->second);
      }
      if (sizes[file] == 0) throw input_error("the file is empty. {}", replace_the_file);
      if (own.empty()) throw input_error("it holds no GRIB message, as the other inputs do. Leave it out.");
    });
    if (stray > 0 && !std::exchange(has_noticed, true))
      journal.notice("{}: passed over {} that are in no GRIB message. Is the file damaged?",
                     inventory.files[file], counted(stray, "byte"));
  }
  return inventory;
}

}  // namespace eofkit::io::grib
