"""Builds the C library with cargo and the Cython modules over it, and packs both."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

HERE = Path(__file__).resolve().parent
WORKSPACE = HERE.parent.parent
HEADERS = WORKSPACE / "headers"
SUPPORT = HERE / "build_support"
LIBRARY = "DPCTLSyclInterface"

sys.path.insert(0, str(SUPPORT))
from declarations import generate  # noqa: E402

# The modules that every launch, copy and wait runs through. The rest compile faster unoptimised.
HOT = {"_array", "_lender", "_memory", "_pending", "_sycl_event", "_sycl_queue"}
DIRECTIVES = {
    "language_level": 3,
    "auto_pickle": False,
    # Plain builtin functions are smaller and quicker to call, and this keeps their signatures.
    "binding": False,
    "embedsignature": True,
    "embedsignature.format": "clinic",
}


def build_library(debug: bool) -> Path:
    """Runs cargo, and returns the shared library's path."""
    if not shutil.which("cargo"):
        sys.exit(
            "building dpctl-rs needs Rust, and cargo is not on the path: see https://rustup.rs"
        )
    command = ["cargo", "build", "--locked", "--package", "dpctl-capi"]
    command += ["--profile", "dev" if debug else "release"]
    command += ["--message-format", "json-render-diagnostics"]
    output = subprocess.check_output(command, cwd=WORKSPACE, text=True)
    files = (name for line in output.splitlines() for name in json.loads(line).get("filenames", []))
    return next(Path(name) for name in files if name.endswith(f"lib{LIBRARY}.so"))


class BuildExtensions(build_ext):
    """Puts the library and its headers in the package, then builds the modules beside them."""

    def run(self) -> None:
        package = Path(self.get_ext_fullpath("dpctl._ffi")).parent
        package.mkdir(parents=True, exist_ok=True)
        shutil.copy(build_library(bool(self.debug)), package)
        shutil.copytree(HEADERS, package / "include", dirs_exist_ok=True)

        jobs = len(os.sched_getaffinity(0))
        translated = cythonize(
            self.extensions,
            build_dir=self.build_temp,
            include_path=["src"],
            compiler_directives=DIRECTIVES,
            nthreads=jobs,
            quiet=True,
        )
        for module, result in zip(self.extensions, translated, strict=True):
            module.sources = result.sources
            module.library_dirs = [str(package)]
            is_hot = module.name.rpartition(".")[2] in HOT
            module.extra_compile_args += ["-O2" if is_hot and not self.debug else "-O0"]
        self.parallel = jobs
        super().run()
        # In place, the package's stubs are the checkout's own.
        if not self.inplace:
            subprocess.check_call([sys.executable, "-B", SUPPORT / "stub_docstrings.py", package])


def extension(source: Path) -> Extension:
    parts = source.relative_to("src").with_suffix("").parts
    return Extension(
        ".".join(parts),
        [str(source)],
        include_dirs=[str(HEADERS), str(SUPPORT)],
        define_macros=[("CYTHON_CLINE_IN_TRACEBACK", "0")],
        extra_compile_args=[
            "-g0",
            "-Werror=implicit-function-declaration",
            "-Werror=incompatible-pointer-types",
        ],
        libraries=[LIBRARY],
        # An RPATH, unlike a RUNPATH, outranks another copy of the library on LD_LIBRARY_PATH.
        extra_link_args=["-Wl,--disable-new-dtags,-rpath,$ORIGIN" + "/.." * (len(parts) - 2)],
    )


if __name__ == "__main__":
    if not HEADERS.is_dir():
        sys.exit("dpctl-rs builds from a whole checkout: bindings/python alone lacks the library")
    generate(HEADERS, SUPPORT / "CL" / "cl.h", HERE / "src" / "dpctl")
    setup(
        ext_modules=[extension(source) for source in sorted(Path("src").rglob("*.pyx"))],
        cmdclass={"build_ext": BuildExtensions},
    )
