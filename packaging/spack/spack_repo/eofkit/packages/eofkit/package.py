from pathlib import Path

from spack.package import conflicts, depends_on, license, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Eofkit(CMakePackage):  # type: ignore[misc]
    """Exact EOFs of large climate fields, from NetCDF, HDF5, Zarr, GRIB and tables, with MPI."""

    # The checkout that holds this recipe.
    git = (Path(__file__).parent / "../../../../../..").resolve().as_uri()

    license("BSD-3-Clause")

    version("main", branch="main")

    variant("arrow", default=True, description="Read Parquet and CSV tables, through Apache Arrow")
    variant("grib", default=True, description="Read GRIB, through ecCodes")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.21:", type="build")

    depends_on("mpi@3:", type=("build", "link", "run"))
    depends_on("hdf5@1.10.5: +mpi")
    depends_on("netcdf-c@4.9: +mpi")

    depends_on("blas")
    depends_on("lapack")
    depends_on("scalapack")
    depends_on("arpack-ng@3.8: +icb")
    depends_on("eigen@3.3:3")
    depends_on("highway@1")

    depends_on("c-blosc@1.16:")
    depends_on("arrow@20: +parquet +csv +snappy +zstd +zlib +lz4", when="+arrow")
    depends_on("eccodes@2.28: +pthreads +aec +png", when="+grib")
    depends_on("isa-l")
    depends_on("libdeflate")
    depends_on("lz4")
    depends_on("udunits@2")
    depends_on("zstd")

    depends_on("boost@1.70:")
    depends_on("cereal@1.3:")
    depends_on("cli11@2.1:2")
    depends_on("curl@7.88:")
    depends_on("fmt@9 +pic")
    depends_on("nanoflann@1.4:")
    depends_on("nlohmann-json@3")
    depends_on("pugixml@1.11:")

    conflicts("%gcc@:11", msg="eofkit needs the C++20 of GCC 12")
    conflicts("platform=darwin", msg="eofkit runs on Linux")
    conflicts("platform=windows", msg="eofkit runs on Linux")
    conflicts("^openblas +ilp64", msg="eofkit calls BLAS with 32-bit integers")
    conflicts("^intel-oneapi-mkl +ilp64", msg="eofkit calls BLAS with 32-bit integers")

    def cmake_args(self) -> "list[str]":  # Quoted, since Spack also runs on Python 3.6.
        spec = self.spec
        scalapack, lapack, blas = (spec[name].libs for name in ("scalapack", "lapack", "blas"))
        return [
            self.define("EOFKIT_BUILD_TESTS", False),
            self.define("EOFKIT_BUILD_BENCHMARKS", False),
            self.define_from_variant("EOFKIT_GRIB", "grib"),
            self.define_from_variant("EOFKIT_ARROW", "arrow"),
            self.define("Parquet_ROOT", spec["arrow"].prefix if "+arrow" in spec else ""),
            self.define("HDF5_ROOT", spec["hdf5"].prefix),
            # By name, CMake would prefer Debian's builds of these two.
            self.define("netcdf_LIBRARY", spec["netcdf-c"].libs[0]),
            self.define("scalapack_LIBRARY", scalapack[0]),
            self.define("BLAS_LIBRARIES", blas.joined(";")),
            # Some vendors' ScaLAPACK is several libraries.
            self.define("LAPACK_LIBRARIES", (scalapack + lapack + blas).joined(";")),
        ]
