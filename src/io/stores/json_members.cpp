#include "io/stores/json_members.hpp"

#include <istream>

#include <nlohmann/json.hpp>

#include "io/limits.hpp"

namespace eofkit::io {
namespace {

class SourceBuffer final : public std::streambuf {
 public:
  explicit SourceBuffer(const ByteSource& file) : file_(file) {}

 private:
  int_type underflow() override {
    block_ = file_.text_at(offset_, 4 * mebibyte);
    offset_ += std::ssize(block_);
    setg(block_.data(), block_.data(), block_.data() + block_.size());
    return block_.empty() ? traits_type::eof() : traits_type::to_int_type(block_[0]);
  }

  const ByteSource& file_;
  Index offset_ = 0;
  std::string block_;
};

/// Takes the parser's events, and builds each member's value.
class MemberBuilder {
 public:
  using Value = nlohmann::json;

  MemberBuilder(std::string_view inner, const MemberVisit& visit) : inner_(inner), visit_(visit) {}

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(Value::number_integer_t value) { return add(value); }
  bool number_unsigned(Value::number_unsigned_t value) { return add(value); }
  bool number_float(double value, const std::string& /*spelling*/) { return add(value); }
  bool string(std::string& value) { return add(value); }
  bool binary(Value::binary_t& /*value*/) { return null(); }
  bool start_array(std::size_t /*size*/) { return open(Value::array()); }
  bool end_array() { return close(); }

  bool key(std::string& key) {
    key_ = key;
    return true;
  }

  bool start_object(std::size_t /*size*/) {
    if (level_ == 0 || (level_ == 1 && open_.empty() && key_ == inner_)) return ++level_ > 0;
    return open(Value::object());
  }

  bool end_object() { return open_.empty() ? level_-- > 0 : close(); }

  /// The library's own message would quote the text, which may be a signed URL.
  static bool parse_error(std::size_t position, const std::string& /*token*/,
                          const std::exception& /*error*/) {
    throw input_error("it is not valid JSON, at byte {}. {}", position, replace_the_file);
  }

 private:
  bool open(Value container) {
    check_count(std::ssize(open_), deepest_nesting, "nested JSON level");
    open_.emplace_back(key_, std::move(container));
    return true;
  }

  bool close() {
    key_ = std::move(open_.back().first);
    Value done = std::move(open_.back().second);
    open_.pop_back();
    return add(std::move(done));
  }

  bool add(Value value) {
    if (level_ == 0) throw input_error("it is not a JSON object. Check the name.");
    if (open_.empty()) {
      visit_(key_, value, level_ == 2);
    } else if (Value& container = open_.back().second; container.is_array()) {
      container.push_back(std::move(value));
    } else {
      container[key_] = std::move(value);
    }
    return true;
  }

  std::string_view inner_;
  const MemberVisit& visit_;
  int level_ = 0;  ///< 1 in the file's object, and 2 in the inner one.
  std::string key_;
  std::vector<std::pair<std::string, Value>> open_;  ///< Unfinished lists and objects, with their keys.
};

}  // namespace

void for_each_member(const ByteSource& file, std::string_view inner, const MemberVisit& visit) {
  SourceBuffer buffer(file);
  std::istream stream(&buffer);
  MemberBuilder builder(inner, visit);
  nlohmann::json::sax_parse(stream, &builder);
}

}  // namespace eofkit::io
