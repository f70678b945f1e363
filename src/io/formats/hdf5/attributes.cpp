#include "io/formats/hdf5/attributes.hpp"

#include "io/formats/hdf5/text.hpp"

namespace eofkit::io::hdf5 {
namespace {

/// Empty for references, compounds and other types that mean nothing to CF.
std::optional<Attribute> read_attribute(hid_t object, const std::string& name) {
  const Handle attribute = own(H5Aopen(object, name.c_str(), H5P_DEFAULT));
  const Handle type = own(H5Aget_type(attribute.get()));
  const Handle space = own(H5Aget_space(attribute.get()));
  const Index count = check_read(H5Sget_simple_extent_npoints(space.get()));
  const H5T_class_t kind = H5Tget_class(type.get());
  if (kind == H5T_STRING) return Attribute{.name = name, .text = read_text(attribute.get())};
  if ((kind != H5T_INTEGER && kind != H5T_FLOAT) || count == 0) return std::nullopt;
  check_size(real(count) * bytes_of<double>, largest_attribute, "an attribute");
  Attribute result{.name = name, .type = stored_type_of(type.get()).value_or(StoredType{}).type};
  result.numbers.resize(count);
  check_read(H5Aread(attribute.get(), H5T_NATIVE_DOUBLE, result.numbers.data()));
  return result;
}

}  // namespace

Attributes read_attributes(hid_t object, MetadataBudget& budget) {
  std::vector<std::string> names;
  const auto collect = [](hid_t, const char* name, const H5A_info_t*, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  check_read(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect, &names));
  check_count(std::ssize(names), most_attributes, "attribute");
  Attributes attributes;
  for (const std::string& name : names) {
    auto attribute = read_attribute(object, name);
    if (!attribute) continue;
    budget.spend(std::ssize(name) + held_size(*attribute));
    attributes.set(std::move(*attribute));
  }
  return attributes;
}

}  // namespace eofkit::io::hdf5
