// Arrays that the caller holds, as an input like any other.
#pragma once

#include "io/file.hpp"

namespace eofkit::io {

/// Reads values where they lie, so they must outlive it and its arrays.
class MemoryFile final : public File {
 public:
  struct Values {
    const void* first = nullptr;  ///< Of the variable's type, in the machine's byte order.
    Shape strides;                ///< In elements, and of either sign.
  };

  /// With values for each variable, in their order. Throws an input error for one beyond the limits.
  MemoryFile(Schema schema, std::vector<Values> values);

  [[nodiscard]] Schema schema() const override { return schema_; }
  [[nodiscard]] std::unique_ptr<Array> open(const std::string& variable) const override;

 private:
  Schema schema_;
  std::vector<Values> values_;
};

/// Requests name their inputs. While a mount lives, its name stands for its file in this process.
class Mount {
 public:
  /// What a mounted file was assembled from, for those who name the inputs to a user.
  struct Origin {
    std::string format;
    std::vector<std::string> parts;
  };

  Mount(std::string name, std::shared_ptr<const File> file, Origin origin = {});
  Mount(const Mount&) = delete;
  Mount& operator=(const Mount&) = delete;
  ~Mount();

  /// Null if nothing is mounted there.
  [[nodiscard]] static std::shared_ptr<const File> find(const std::string& name);
  /// Unless something was assembled under this name, no format, and the name as the only part.
  [[nodiscard]] static Origin origin_of(const std::string& name);

 private:
  std::string name_;
};

}  // namespace eofkit::io
