// Arrays that the caller lends a box at a time, and may have to compute for that.
#pragma once

#include "io/file.hpp"

namespace eofkit::io {

/// The bytes that a lender holds while it computes a variable. Both are 0 for one that it only copies.
struct WorkingMemory {
  Index least = 0;
  Index useful = 0;
};

struct LentHeader {
  Schema schema;
  std::vector<WorkingMemory> working;  ///< For each variable.

  void serialize(auto& archive) { archive(schema, working); }
};

/// Variables go by their position. Threads may call all of this at once.
class Lender {
 public:
  virtual ~Lender() = default;

  /// As `Array::read`. It may hold `memory` bytes from now on, for all variables together.
  virtual void read(Index variable, const Box& box, Destination destination, Index memory) const = 0;
  /// These will be read, after those that were announced before. For computed variables only.
  virtual void expect(Index variable, std::span<const Box> boxes) const = 0;
  /// An array of a computed variable is opened (1) or closed (-1). With none open, the memory is given back.
  virtual void count_user(int change) const = 0;
  /// Equal in two runs only if all the values are. It may take a pass over them.
  [[nodiscard]] virtual std::string identity() const = 0;
};

class LentFile final : public File {
 public:
  /// Throws an input error for a variable beyond the limits.
  LentFile(LentHeader header, std::shared_ptr<const Lender> lender);
  LentFile(const LentFile&) = delete;
  LentFile& operator=(const LentFile&) = delete;
  ~LentFile() override;

  [[nodiscard]] Schema schema() const override { return header_.schema; }
  [[nodiscard]] std::unique_ptr<Array> open(const std::string& variable) const override;

  [[nodiscard]] const LentHeader& header() const { return header_; }
  [[nodiscard]] const Lender& lender() const { return *lender_; }

  /// That which is mounted under this name, or null.
  [[nodiscard]] static std::shared_ptr<const LentFile> at(const std::string& name);

 private:
  LentHeader header_;
  std::shared_ptr<const Lender> lender_;
};

/// What computing a variable of the input with this name takes at least. 0 if it is not computed.
[[nodiscard]] Index computing_bytes(const std::string& name, const std::string& variable);

/// Whether any lent file of this process has a computed variable.
[[nodiscard]] bool has_computed_arrays();
/// The most that any of those could use beyond its least, to compute several chunks at once.
[[nodiscard]] Index useful_computing_bytes();
/// Sets what they may use beyond it, as a memory plan has found.
void allow_computing_bytes(Index bytes);

}  // namespace eofkit::io
