"""For Spack 1.0: `spack repo add packaging/spack_repo/tgpipe`, and then `spack install tgpipe`."""

from pathlib import Path

from spack.package import conflicts, depends_on, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage


class Tgpipe(CMakePackage, CudaPackage):  # type: ignore[misc]
    """A trainer for temporal graph neural networks, in C, CUDA and MPI."""

    git = Path(__file__).resolve().parents[5].as_uri()  # the checkout that holds this file
    version("main", branch="main")

    variant("metis", default=True, description="Partition with METIS")
    variant("nccl", default=True, when="+cuda", description="Use NCCL between GPUs")

    depends_on("c", type="build")
    depends_on("cxx", type="build", when="+cuda")
    depends_on("cmake@3.18:", type="build")
    depends_on("mpi")
    depends_on("hdf5@1.10: +mpi")
    depends_on("openblas threads=openmp")
    depends_on("jansson")
    depends_on("libarchive")
    depends_on("zlib-api")
    depends_on("metis@5:", when="+metis")
    depends_on("cuda@11.8:", when="+cuda")
    depends_on("nccl", when="+nccl")
    conflicts("cuda_arch=none", when="+cuda", msg="give the cards' architectures, such as cuda_arch=90")

    def cmake_args(self) -> list[str]:
        arguments = [self.define_from_variant(f"TGPIPE_{name.upper()}", name) for name in ("cuda", "metis")]
        arguments.append(self.define("TGPIPE_TESTS", False))
        if self.spec.satisfies("+cuda"):
            arguments.append(self.define_from_variant("TGPIPE_NCCL", "nccl"))
            arguments.append(self.define_from_variant("CMAKE_CUDA_ARCHITECTURES", "cuda_arch"))
        return arguments
