// A virtual file driver that only reads.

#include "io/formats/hdf5/driver.hpp"

#include <cstring>

#include <sys/file.h>

#include "core/url.hpp"
#include "io/remote/network.hpp"
#include "io/stored_type.hpp"

namespace eofkit::io::hdf5 {
namespace {

struct DriverFile : H5FD_t {
  std::shared_ptr<const ByteSource> bytes;
  std::uint64_t stamp = 0;
  Index size = 0;
  int descriptor = -1;
  bool is_locked = false;
  haddr_t end_of_addresses = 0;  ///< The library keeps it here.
};

/// The read that `put_off` is looking out for. The library lock guards it.
struct {
  const void* buffer = nullptr;
  std::optional<Index> offset;
} awaited;

DriverFile& driven(const H5FD_t* file) { return *static_cast<DriverFile*>(const_cast<H5FD_t*>(file)); }

/// No exception may pass through the library, so its message goes on the library's stack of errors.
template <class Work>
herr_t status_of(Work work) noexcept {
  try {
    work();
    return 0;
  } catch (const std::exception& error) {
    H5Epush2(H5E_DEFAULT, __FILE__, __func__, __LINE__, H5E_ERR_CLS, H5E_VFL, H5E_READERROR, "%s",
             error.what());
    return -1;
  }
}

/// Only the access properties that `open_over` made point to a source. Those of linked files do not.
H5FD_t* open_driven(const char* name, unsigned /*flags*/, hid_t access, haddr_t /*largest_address*/) {
  const auto* given =
      static_cast<const std::shared_ptr<const ByteSource>* const*>(H5Pget_driver_info(access));
  DriverFile* file = nullptr;
  status_of([&] {
    const auto bytes = given != nullptr ? **given : open_bytes(name);
    file = new DriverFile{{}, bytes, bytes->stamp(false), bytes->size(), bytes->descriptor()};
  });
  return file;
}

herr_t close_driven(H5FD_t* file) {
  if (driven(file).is_locked) flock(driven(file).descriptor, LOCK_UN);  // The source may stay open.
  delete &driven(file);
  return 0;
}

/// The library shares one cache between files that are equal.
int compare_driven(const H5FD_t* a, const H5FD_t* b) {
  if (driven(a).stamp != driven(b).stamp) return driven(a).stamp < driven(b).stamp ? -1 : 1;
  return driven(a).bytes->name().compare(driven(b).bytes->name());
}

/// With a descriptor, the library also looks for linked files beside the target of a symbolic link.
herr_t query_driven(const H5FD_t* file, unsigned long* features) {
  *features = H5FD_FEAT_DATA_SIEVE;
  if (file != nullptr && driven(file).descriptor >= 0)
    *features |= H5FD_FEAT_ACCUMULATE_METADATA | H5FD_FEAT_POSIX_COMPAT_HANDLE;
  return 0;
}

/// The nodes of a chunk index lie scattered among the chunks, and the library would wait for each in turn. So
/// when it reads an inner node of a version 1 B-tree, of the usual width, the children are asked for at once.
void expect_children(const std::string& url, std::span<const std::byte> node) {
  constexpr Index header = 24;  // "TREE", the type, the level, the number of children, and two siblings.
  constexpr Index width = 64;   // Children, each between two keys.
  constexpr Index address = 8;
  const Index size = std::ssize(node);
  const auto [key, rest] = std::div(size - header - width * address, width + 1);
  if (key <= 0 || rest != 0 || std::memcmp(node.data(), "TREE\1", 5) != 0 || node[5] == std::byte{0}) return;
  const Index children = std::min<Index>(read_integer<std::uint16_t>(&node[6], false), width);
  for (Index i = 0; i < children; ++i) {
    const auto child = read_integer<std::uint64_t>(&node[header + key + i * (key + address)], false);
    if (child >> 60U == 0)
      remote::expect_header(url, {static_cast<Index>(child), static_cast<Index>(child) + size});
  }
}

/// The library guesses the sizes of some headers, and expects zeros beyond the end of the file.
herr_t read_driven(H5FD_t* file, H5FD_mem_t /*type*/, hid_t /*transfer*/, haddr_t address, std::size_t size,
                   void* buffer) {
  const auto offset = static_cast<Index>(address);
  if (buffer == awaited.buffer) {
    awaited.offset = offset;
    return 0;
  }
  const std::span bytes(static_cast<std::byte*>(buffer), size);
  const Index present = std::clamp<Index>(driven(file).size - offset, 0, std::ssize(bytes));
  std::ranges::fill(bytes.subspan(present), std::byte{});
  return status_of([&] {
    const ByteSource& source = *driven(file).bytes;
    source.fill(offset, bytes.first(present));
    if (is_url(source.name())) expect_children(source.name(), bytes);
  });
}

/// Fails only if a writer holds the file, and not where there are no locks.
herr_t lock_driven(H5FD_t* file, hbool_t /*is_exclusive*/) {
  driven(file).is_locked = flock(driven(file).descriptor, LOCK_SH | LOCK_NB) == 0;
  if (driven(file).is_locked || errno != EWOULDBLOCK) return 0;
  return status_of([] { throw input_error("the file is locked"); });
}

hid_t register_driver() {
  H5FD_class_t driver{};
#ifdef H5FD_CLASS_VERSION
  driver.version = H5FD_CLASS_VERSION;
  driver.value = 511;  // Numbers from 256 to 511 are for drivers that are not published.
#endif
  driver.name = "eofkit";
  driver.maxaddr = std::numeric_limits<Index>::max();
  driver.fc_degree = H5F_CLOSE_WEAK;
  driver.fapl_size = sizeof(void*);
  driver.open = open_driven;
  driver.close = close_driven;
  driver.cmp = compare_driven;
  driver.query = query_driven;
  driver.read = read_driven;
  driver.write = [](H5FD_t*, H5FD_mem_t, hid_t, haddr_t, std::size_t, const void*) { return -1; };
  driver.lock = lock_driven;
  driver.get_eof = [](const H5FD_t* file, H5FD_mem_t) { return static_cast<haddr_t>(driven(file).size); };
  driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t) { return driven(file).end_of_addresses; };
  driver.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t end) {
    driven(file).end_of_addresses = end;
    return 0;
  };
  driver.get_handle = [](H5FD_t* file, hid_t, void** handle) {
    *handle = &driven(file).descriptor;
    return 0;
  };
  return check_read(H5FDregister(&driver));
}

}  // namespace

Handle open_over(const std::shared_ptr<const ByteSource>& bytes) {
  initialise();
  static const hid_t driver = register_driver();
  const Handle access = frugal_access();
  const auto* given = &bytes;
  check_read(H5Pset_driver(access.get(), driver, &given));
  return own(H5Fopen(bytes->name().c_str(), H5F_ACC_RDONLY, access.get()));
}

std::optional<Index> put_off(const void* buffer, const std::function<herr_t()>& read) {
  awaited = {buffer, std::nullopt};
  const herr_t status = read();
  awaited.buffer = nullptr;
  check_read(status);
  return awaited.offset;
}

}  // namespace eofkit::io::hdf5
