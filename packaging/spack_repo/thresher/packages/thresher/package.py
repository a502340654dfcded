"""This is the Spack package of the library and the program, which builds the checkout that it lies in."""

from pathlib import Path

from spack.package import EnvironmentModifications, conflicts, depends_on, resource, run_before, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage


class Thresher(CMakePackage, CudaPackage):
    """Reduces experimental-physics data on GPUs."""

    git = Path(__file__).parents[5].as_uri()
    version("main", branch="main")

    variant("mpi", default=True, description="Run on several ranks")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.25:", type="build")
    depends_on("pkgconfig", type="build")
    for library in ("cfitsio", "hdf5@1.14:", "libdeflate", "liblzf", "libzmq", "lz4", "xxhash", "xz", "zstd"):
        depends_on(library)
    depends_on("cli11@2:")
    depends_on("cppzmq@4.7:")
    depends_on("fmt@9:")
    depends_on("nlohmann-json@3.9:")
    depends_on("tomlplusplus@3.2:")
    depends_on("mpi@3:", when="+mpi")
    depends_on("cuda@12:", when="+cuda")
    depends_on("kokkos@4: +openmp +pic cxxstd=20")
    depends_on("kokkos ~cuda", when="~cuda")
    for arch in CudaPackage.cuda_arch_values:
        depends_on(f"kokkos +cuda +wrapper +cuda_constexpr cuda_arch={arch}", when=f"+cuda cuda_arch={arch}")
    conflicts("%gcc@:11")
    conflicts("cuda_arch=none", when="+cuda", msg="Name the GPU, such as cuda_arch=90")

    resource(
        name="ducc",
        url="https://files.pythonhosted.org/packages/d0/28/e2b293b1744a63dd61465fdefe1b15d1d9bdbf6ff72fca4cb2f629084a14/ducc0-0.42.0.tar.gz",
        sha256="4e11c59b53a43355b053aebb2a62ee16eebeed026575f7d216cf09d437ce52ef",
        expand=False,
        placement="cache",
    )

    def setup_build_environment(self, env: EnvironmentModifications) -> None:
        env.prepend_path("PKG_CONFIG_PATH", self.stage.source_path)

    @run_before("cmake")
    def describe_liblzf(self) -> None:
        """Only distributions give LibLZF a file for pkg-config."""
        lzf = self.spec["liblzf"].prefix
        text = f"Name: liblzf\nDescription: LZF\nVersion: 3.6\nCflags: -I{lzf.include}\nLibs: -L{lzf.lib} -llzf\n"
        Path(self.stage.source_path, "liblzf.pc").write_text(text)

    def cmake_args(self) -> list[str]:
        return [
            self.define("Kokkos_ROOT", self.spec["kokkos"].prefix),
            self.define("THRESHER_CACHE_DIR", f"{self.stage.source_path}/cache"),
            self.define("THRESHER_CPU_ARCH", ""),  # Spack's compiler wrappers name the target.
            self.define_from_variant("THRESHER_ENABLE_CUDA", "cuda"),
            self.define_from_variant("THRESHER_ENABLE_MPI", "mpi"),
            *(self.define(f"THRESHER_BUILD_{part}", False) for part in ("PYTHON", "TESTS", "BENCHMARKS")),
        ]
