#include "held.hpp"

#include <map>

#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "io/lent/served.hpp"
#include "io/stored_type.hpp"
#include "io/text_array.hpp"
#include "parallel/library_lock.hpp"

namespace eofkit::python {
namespace {

namespace nb = nanobind;

// _staging.py and _lazy.py describe these.
using Values = nb::ndarray<nb::ro, nb::device::cpu>;
using HeldAttributes = std::map<std::string, std::variant<std::string, Values>>;
using HeldVariable = std::tuple<std::string, std::vector<std::string>, HeldAttributes, nb::handle>;
using Held = std::tuple<nb::bytes, HeldAttributes, std::vector<HeldVariable>, nb::handle, nb::handle>;
using Bounds = std::vector<std::pair<Index, Index>>;
using Parts = std::vector<std::pair<Shape, Values>>;

ValueType type_of(const Values& values) {
  for (auto type = ValueType{}; is_numeric(type); type = ValueType(static_cast<int>(type) + 1)) {
    if (visit_type(type, []<class Value>(Value) { return nb::dtype<Value>(); }) == values.dtype())
      return type;
  }
  throw nb::type_error("the values are not real numbers of a type that NetCDF has");
}

Attributes attributes_of(const HeldAttributes& held) {
  Attributes attributes;
  for (const auto& [name, value] : held) {
    if (const auto* list = std::get_if<Values>(&value)) {
      std::vector<double> numbers(list->shape(0));
      io::load({type_of(*list)}, static_cast<const std::byte*>(list->data()), std::span(numbers),
               list->stride(0));
      attributes.set(name, type_of(*list), std::move(numbers));
    } else {
      attributes.set(name, std::get<std::string>(value));
    }
  }
  return attributes;
}

/// `lazy` is a `LazyValues`.
Variable lazy_variable(const std::string& name, const std::vector<std::string>& dimensions, nb::handle lazy) {
  Variable variable{name, type_of(nb::cast<Values>(lazy.attr("like"))), dimensions};
  variable.shape = nb::cast<Shape>(lazy.attr("shape"));
  variable.chunks = nb::cast<Shape>(lazy.attr("chunk"));
  variable.filtered = !variable.chunks.empty();
  return variable;
}

Variable resident_variable(const std::string& name, const std::vector<std::string>& dimensions,
                           const Values& values, Attributes attributes) {
  Variable variable{name, type_of(values), dimensions};
  variable.shape.assign(values.shape_ptr(), values.shape_ptr() + dimensions.size());
  variable.attributes = std::move(attributes);
  if (values.ndim() > dimensions.size()) {
    variable.type = ValueType::other;
    io::present_as_characters(variable, values.shape_ptr()[dimensions.size()], false);
  }
  return variable;
}

Shape strides_of(const Values& values) { return {values.stride_ptr(), values.stride_ptr() + values.ndim()}; }

Bounds bounds_of(const Box& box) {
  Bounds bounds;
  for (const Range range : box) bounds.emplace_back(range.begin, range.end);
  return bounds;
}

/// From any thread. An exception itself goes to the `loan`, which has it raised when the call has ended.
template <class Work>
auto in_interpreter(nb::handle loan, Work work) {
  const nb::gil_scoped_acquire lock;
  try {
    return work();
  } catch (const nb::python_error& error) {
    if (const nb::object trace = error.traceback())
      PyException_SetTraceback(error.value().ptr(), trace.ptr());
    if (loan.attr("failure").is_none()) loan.attr("failure") = error.value();
    throw failure("getting its values raised {}.", nb::repr(error.value()).c_str());
  }
}

/// Copies values from where they lie, with no need of the interpreter, or else asks it for them.
class PythonLender final : public io::Lender {
 public:
  PythonLender(nb::handle loan, nb::handle identity) : loan_(loan), identity_(identity) {}

  void add(const Variable& variable, const Values& values) {
    const io::MemoryFile file({.variables = {variable}}, {{values.data(), strides_of(values)}});
    sources_.emplace_back(file.open(variable.name));
  }
  void add_lazy(nb::handle lazy) { sources_.emplace_back(lazy); }

  void read(Index variable, const Box& box, io::Destination destination, Index memory) const override {
    if (const auto* resident = std::get_if<std::unique_ptr<io::Array>>(&sources_.at(variable))) {
      io::Workspace unused;
      return (*resident)->read(box, destination, unused);
    }
    for (const auto& [corner, values] : parts_of(variable, box, memory)) {
      Box part;
      for (std::size_t d = 0; d < corner.size(); ++d)
        part.push_back({corner[d], corner[d] + static_cast<Index>(values.shape(d))});
      require(part.size() == box.size() && intersect(part, box) == part, "a part within the box");
      io::load_part({type_of(values)}, static_cast<const std::byte*>(values.data()), strides_of(values), part,
                    box, destination);
    }
  }

  void expect(Index variable, std::span<const Box> boxes) const override {
    std::vector<Bounds> bounds;
    std::ranges::transform(boxes, std::back_inserter(bounds), bounds_of);
    in_interpreter(loan_, [&] { lazy(variable).attr("expect")(bounds); });
  }

  void count_user(int change) const override {
    in_interpreter(loan_, [&] { loan_.attr("count_user")(change); });
  }

  [[nodiscard]] std::string identity() const override {
    return in_interpreter(loan_, [&] { return nb::cast<std::string>(identity_()); });
  }

 private:
  [[nodiscard]] nb::handle lazy(Index variable) const { return std::get<nb::handle>(sources_.at(variable)); }

  /// The interpreter may read files for them, with the same HDF5 and netCDF as the library's.
  [[nodiscard]] Parts parts_of(Index variable, const Box& box, Index memory) const {
    const parallel::LibraryGuest guest;
    return in_interpreter(
        loan_, [&] { return nb::cast<Parts>(lazy(variable).attr("read")(bounds_of(box), memory), false); });
  }

  nb::handle loan_;
  nb::handle identity_;
  std::vector<std::variant<std::unique_ptr<io::Array>, nb::handle>> sources_;
};

std::shared_ptr<const io::File> file_of(const Held& held) {
  const auto& [path, attributes, variables, loan, identity] = held;
  io::LentHeader header;
  header.schema.attributes = attributes_of(attributes);
  auto lender = std::make_shared<PythonLender>(loan, identity);
  for (const auto& [name, dimensions, own, values] : variables) {
    if (Values resident; nb::try_cast(values, resident, false)) {
      header.schema.variables.push_back(resident_variable(name, dimensions, resident, attributes_of(own)));
      header.working.emplace_back();
      lender->add(header.schema.variables.back(), resident);
    } else {
      header.schema.variables.emplace_back(lazy_variable(name, dimensions, values)).attributes =
          attributes_of(own);
      header.working.push_back(
          {nb::cast<Index>(values.attr("least_memory")), nb::cast<Index>(values.attr("useful_memory"))});
      lender->add_lazy(values);
    }
  }
  return std::make_shared<io::LentFile>(std::move(header), std::move(lender));
}

class Server {
 public:
  explicit Server(nb::object datasets) : datasets_(std::move(datasets)) {
    inputs_ = std::make_unique<HeldInputs>(datasets_);
    server_ = std::make_unique<io::LentServer>(inputs_->names());
  }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() { close(); }

  void close() {
    {
      const nb::gil_scoped_release unlocked;
      server_.reset();
    }
    inputs_.reset();
  }

 private:
  nb::object datasets_;
  std::unique_ptr<HeldInputs> inputs_;
  std::unique_ptr<io::LentServer> server_;
};

}  // namespace

HeldInputs::HeldInputs(nb::handle datasets) {
  for (const Held& held : nb::cast<std::vector<Held>>(datasets, false)) {
    const auto& name = std::get<nb::bytes>(held);
    mounts_.emplace_back(names_.emplace_back(name.c_str(), name.size()), file_of(held));
  }
}

void bind_held(nb::module_& module) {
  nb::class_<Server>(module, "Server").def(nb::init<nb::object>()).def("close", &Server::close);
}

}  // namespace eofkit::python
