#include "io/loan.hpp"

#include <map>
#include <mutex>

namespace eofkit::io {
namespace {

using LoansByVariable = std::map<std::string, LentValues>;

struct LoanBook {
  std::mutex mutex;
  std::map<std::string, LoansByVariable> by_path;
};

LoanBook& loan_book() {
  static LoanBook book;
  return book;
}

class LentArray final : public Array {
 public:
  explicit LentArray(LentValues values) : values_(std::move(values)) {}

  void read(const Box& box, Destination destination, Workspace& workspace) const override {
    require(box.size() == values_.strides.size() && !box.empty(), "a box of the lent array");
    visit_type(values_.type, [&]<class Stored>(Stored) {
      std::visit([&](auto to) { copy(box, static_cast<const Stored*>(values_.data), to.data()); },
                 destination);
    });
    workspace.counts += {.bytes_decoded = volume(box) * size_of(values_.type)};
  }

 private:
  template <class Stored, class Value>
  void copy(const Box& box, const Stored* from, Value* to) const {
    Offsets lines;
    for (std::size_t d = 0; d + 1 < box.size(); ++d) lines.push_back(offsets_of(box[d], values_.strides[d]));
    const Index length = box.back().size();
    const Index stride = values_.strides.back();
    for_each_offset(lines, [&](Index offset) {
      const Stored* line = from + offset + box.back().begin * stride;
      for (Index i = 0; i < length; ++i) to[i] = static_cast<Value>(line[i * stride]);
      to += length;
    });
  }

  LentValues values_;
};

class BorrowingFile final : public File {
 public:
  BorrowingFile(std::unique_ptr<File> file, LoansByVariable loans)
      : file_(std::move(file)), loans_(std::move(loans)) {}

  [[nodiscard]] Schema schema() const override { return file_->schema(); }

  [[nodiscard]] std::unique_ptr<Array> open(const std::string& variable) const override {
    const auto loan = loans_.find(variable);
    return loan == loans_.end() ? file_->open(variable) : std::make_unique<LentArray>(loan->second);
  }

 private:
  std::unique_ptr<File> file_;
  LoansByVariable loans_;
};

}  // namespace

Loan::Loan(std::string path, std::string variable, LentValues values)
    : path_(std::move(path)), variable_(std::move(variable)) {
  const std::scoped_lock lock(loan_book().mutex);
  loan_book().by_path[path_][variable_] = std::move(values);
}

Loan::~Loan() {
  const std::scoped_lock lock(loan_book().mutex);
  const auto file = loan_book().by_path.find(path_);
  if (file == loan_book().by_path.end()) return;
  file->second.erase(variable_);
  if (file->second.empty()) loan_book().by_path.erase(file);
}

std::unique_ptr<File> with_loans(const std::string& path, std::unique_ptr<File> file) {
  const std::scoped_lock lock(loan_book().mutex);
  const auto loans = loan_book().by_path.find(path);
  if (loans == loan_book().by_path.end()) return file;
  return std::make_unique<BorrowingFile>(std::move(file), loans->second);
}

}  // namespace eofkit::io
