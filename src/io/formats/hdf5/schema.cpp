#include "io/formats/hdf5/schema.hpp"

#include <map>

#include "io/formats/hdf5/text.hpp"
#include "io/limits.hpp"
#include "io/text_array.hpp"

namespace eofkit::io::hdf5 {
namespace {

template <class Info>
herr_t collect_name(hid_t /*parent*/, const char* name, const Info* /*info*/, void* names) {
  static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  return 0;
}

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

/// The numbers and text attached to a group or dataset.
Attributes read_attributes(hid_t object, MetadataBudget& budget) {
  std::vector<std::string> names;
  check_read(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect_name<H5A_info_t>, &names));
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

/// The first scale attached to each dimension, or 0.
std::vector<hobj_ref_t> attached_scales(hid_t dataset, Index rank) {
  std::vector<hobj_ref_t> scales(rank);
  if (H5Aexists(dataset, "DIMENSION_LIST") <= 0) return scales;
  const Handle attribute = own(H5Aopen(dataset, "DIMENSION_LIST", H5P_DEFAULT));
  const Handle space = own(H5Aget_space(attribute.get()));
  if (H5Sget_simple_extent_npoints(space.get()) != rank) return scales;
  const Handle type = own(H5Tvlen_create(H5T_STD_REF_OBJ));
  std::vector<hvl_t> lists(rank);
  check_read(H5Aread(attribute.get(), type.get(), lists.data()));
  for (Index axis = 0; axis < rank; ++axis) {
    if (lists[axis].len > 0) scales[axis] = *static_cast<const hobj_ref_t*>(lists[axis].p);
  }
  reclaim(type.get(), space.get(), lists.data());
  return scales;
}

/// A dataset, with the bookkeeping that ties it to its dimensions.
struct Dataset {
  Variable variable;
  std::string path;
  std::optional<hobj_ref_t> as_scale;  ///< How others refer to it, if it defines a dimension.
  std::vector<double> own_dimension_id;
  std::vector<double> dimension_ids;  ///< Written by netCDF for a scale, and by its newer versions always.
  bool is_placeholder = false;        ///< A dimension with no variable.
  bool is_unlimited = false;
  std::optional<Index> longest_string;  ///< Set if it holds few enough strings to be presented.
  bool is_utf8 = false;
};

Dataset describe(hid_t file, hid_t object, const std::string& path, MetadataBudget& budget) {
  const Handle type = own(H5Dget_type(object));
  const Handle space = own(H5Dget_space(object));
  const Handle creation = own(H5Dget_create_plist(object));
  Dataset dataset{.variable = {.name = path,
                               .shape = extent_of(space.get()),
                               .attributes = read_attributes(object, budget)}};
  dataset.path = path;
  Variable& variable = dataset.variable;
  const H5T_class_t kind = H5Tget_class(type.get());
  const auto stored = stored_type_of(type.get());
  // HDF5 converts numbers of other layouts, such as 16-bit floats, while it reads them.
  variable.type = stored                                     ? stored->type
                  : kind == H5T_INTEGER || kind == H5T_FLOAT ? ValueType::float64
                                                             : ValueType::other;
  variable.chunks = chunk_shape(creation.get());
  variable.filtered = H5Pget_nfilters(creation.get()) > 0;
  variable.is_virtual = H5Pget_layout(creation.get()) == H5D_VIRTUAL;
  if (const auto at = path.find(non_coordinate_prefix); at != std::string::npos) {
    variable.name.erase(at, non_coordinate_prefix.size());
  }
  check_limits(variable);
  if (is_string(type.get()) && is_modest_text(variable.shape) && is_modest_text(variable.chunks)) {
    dataset.longest_string = longest_string(object);
    dataset.is_utf8 = H5Tget_cset(type.get()) == H5T_CSET_UTF8;
  }

  Attributes& attributes = variable.attributes;
  if (is_boolean(type.get())) attributes.set("dtype", "bool");  // As xarray marks them.
  dataset.dimension_ids = attributes.numbers("_Netcdf4Coordinates");
  if (attributes.text("CLASS") == "DIMENSION_SCALE" && variable.rank() > 0) {
    check_read(H5Rcreate(&dataset.as_scale.emplace(), file, path.c_str(), H5R_OBJECT, -1));

    dataset.own_dimension_id = attributes.numbers("_Netcdf4Dimid");
    dataset.is_placeholder = attributes.text("NAME").starts_with("This is a netCDF dimension but not");
    std::vector<hsize_t> limits(variable.rank());
    check_read(H5Sget_simple_extent_dims(space.get(), nullptr, limits.data()));
    dataset.is_unlimited = limits[0] == H5S_UNLIMITED;
  }
  for (const char* name : {"CLASS", "NAME", "_Netcdf4Dimid", "_Netcdf4Coordinates", "DIMENSION_LABELS"}) {
    attributes.erase(name);
  }
  return dataset;
}

std::vector<Dataset> describe_all(hid_t file, MetadataBudget& budget) {
  std::vector<std::string> paths;
  check_read(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, collect_name<H5L_info_t>, &paths));
  check_count(std::ssize(paths), most_variables, "variable");
  std::vector<Dataset> datasets;
  for (const std::string& path : paths) {
    if (H5Oexists_by_name(file, path.c_str(), H5P_DEFAULT) <= 0) continue;  // A link that leads nowhere.
    const Handle object = own(H5Oopen(file, path.c_str(), H5P_DEFAULT));
    if (H5Iget_type(object.get()) == H5I_DATASET)
      datasets.push_back(describe(file, object.get(), path, budget));
  }
  return datasets;
}

void name_dimensions(hid_t file, std::vector<Dataset>& datasets) {
  std::map<hobj_ref_t, std::string> by_reference;
  std::map<double, std::string> by_id;
  for (const Dataset& dataset : datasets) {
    if (dataset.as_scale) by_reference.emplace(*dataset.as_scale, dataset.variable.name);
    for (const double id : dataset.own_dimension_id) by_id.emplace(id, dataset.variable.name);
  }
  for (Dataset& dataset : datasets) {
    Variable& variable = dataset.variable;
    // Ids come first, since scales are listed in the file's global heap, where damage can make HDF5 loop for
    // ever.
    const auto is_known = [&](double id) { return by_id.contains(id); };
    if (std::ssize(dataset.dimension_ids) == variable.rank() &&
        std::ranges::all_of(dataset.dimension_ids, is_known)) {
      for (const double id : dataset.dimension_ids) variable.dimensions.push_back(by_id[id]);
    } else {
      const Handle object = own(H5Dopen2(file, dataset.path.c_str(), H5P_DEFAULT));
      for (const hobj_ref_t scale : attached_scales(object.get(), variable.rank()))
        variable.dimensions.push_back(by_reference[scale]);
    }
    if (dataset.as_scale) variable.dimensions[0] = variable.name;
  }
}

/// In netCDF an unlimited dimension is as long as its longest variable, and the others are padded.
void extend_unlimited(std::vector<Dataset>& datasets) {
  for (const Dataset& scale : datasets) {
    if (!scale.is_unlimited) continue;
    std::vector<Index*> extents;
    Index length = 0;
    for (Dataset& dataset : datasets) {
      if (const auto axis = dataset.variable.axis_of(scale.variable.name)) {
        extents.push_back(&dataset.variable.shape[*axis]);
        length = std::max(length, *extents.back());
      }
    }
    for (Index* extent : extents) *extent = length;
  }
}

}  // namespace

Schema read_schema(hid_t file) {
  MetadataBudget budget;
  std::vector<Dataset> datasets = describe_all(file, budget);
  name_dimensions(file, datasets);
  extend_unlimited(datasets);
  Schema schema{.attributes = read_attributes(own(H5Gopen2(file, "/", H5P_DEFAULT)).get(), budget)};
  for (Dataset& dataset : datasets) {
    if (dataset.longest_string)
      present_as_characters(dataset.variable, *dataset.longest_string, dataset.is_utf8);
    if (dataset.is_placeholder) {
      schema.dimensions.push_back({dataset.variable.name, dataset.variable.shape[0]});
    } else {
      schema.variables.push_back(std::move(dataset.variable));
    }
  }
  return schema;
}

}  // namespace eofkit::io::hdf5
