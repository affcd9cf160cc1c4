"""Builds the C library and the command with cargo, and the Cython modules, and packs them all."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.install_scripts import install_scripts
from setuptools.command.sdist import sdist

HERE = Path(__file__).resolve().parent
# A source distribution carries the rest of the checkout in this folder.
CARRIED = "workspace"
WORKSPACE = HERE / CARRIED if (HERE / CARRIED).is_dir() else HERE.parent.parent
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
    "freethreading_compatible": True,
    # Plain builtin functions are smaller and quicker to call, and this keeps their signatures.
    "binding": False,
    "embedsignature": True,
    "embedsignature.format": "clinic",
}


def build_with_cargo(file_name: str, debug: bool = False) -> Path:
    """Runs cargo, and returns the path of one of its outputs. A debug build has no command."""
    if not shutil.which("cargo"):
        sys.exit(
            "building dpctl-rs needs Rust, and cargo is not on the path: see https://rustup.rs"
        )
    command = ["cargo", "build", "--locked", "--package", "dpctl-capi"]
    # One run builds both, since two would each build core, with other features.
    command += [] if debug else ["--release", "--package", "dpctl-rs"]
    command += ["--message-format", "json-render-diagnostics"]
    output = subprocess.check_output(command, cwd=WORKSPACE, text=True)
    files = (name for line in output.splitlines() for name in json.loads(line).get("filenames", []))
    return next(Path(name) for name in files if Path(name).name == file_name)


class BuildExtensions(build_ext):
    """Puts the library and its headers in the package, then builds the modules beside them."""

    def run(self) -> None:
        package = Path(self.get_ext_fullpath("dpctl._ffi")).parent
        package.mkdir(parents=True, exist_ok=True)
        shutil.copy(build_with_cargo(f"lib{LIBRARY}.so", bool(self.debug)), package)
        shutil.copytree(HEADERS, package / "include", dirs_exist_ok=True)

        jobs = len(os.sched_getaffinity(0))
        translated = cythonize(
            self.extensions,
            # The C is the same for every version of Python.
            build_dir=str(Path(self.build_temp).parent / "cython"),
            include_path=["src"],
            compiler_directives=DIRECTIVES,
            nthreads=jobs,
            quiet=True,
        )
        optimise = not self.debug and "-O0" not in os.environ.get("CFLAGS", "").split()
        for module, result in zip(self.extensions, translated, strict=True):
            module.sources = result.sources
            module.library_dirs = [str(package)]
            is_hot = module.name.rpartition(".")[2] in HOT
            module.extra_compile_args += ["-O2" if is_hot and optimise else "-O0"]
        self.parallel = jobs
        super().run()
        # In place, the package's stubs are the checkout's own.
        if not self.inplace:
            subprocess.check_call([sys.executable, "-B", SUPPORT / "stub_docstrings.py", package])


class InstallCommand(install_scripts):
    """Installs `dpctl` itself, so that no interpreter stands between it and what it runs."""

    def run(self) -> None:
        super().run()
        self.mkpath(self.install_dir)
        command = shutil.copy(build_with_cargo("dpctl"), self.install_dir)
        self.outfiles.append(command)


class SourceDistribution(sdist):
    """Adds the rest of the checkout, since cargo reads the manifest of every crate in it."""

    def make_release_tree(self, base_dir: str, files: list[str]) -> None:
        super().make_release_tree(base_dir, files)
        carried = Path(base_dir, CARRIED)
        if WORKSPACE.parent == HERE:
            shutil.copytree(WORKSPACE, carried, ignore=shutil.ignore_patterns("target"))
            return
        command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        listed = subprocess.check_output([*command, ":!bindings/python"], cwd=WORKSPACE)
        for name in map(os.fsdecode, listed.split(b"\0")):
            # Git also lists the files that have been deleted since the last commit.
            if (WORKSPACE / name).is_file():
                (carried / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(WORKSPACE / name, carried / name)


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
        sys.exit("bindings/python alone lacks the library: build in a whole checkout, or an sdist")
    generate(HEADERS, SUPPORT / "CL" / "cl.h", HERE / "src" / "dpctl")
    setup(
        ext_modules=[extension(source) for source in sorted(Path("src").rglob("*.pyx"))],
        cmdclass={
            "build_ext": BuildExtensions,
            "install_scripts": InstallCommand,
            "sdist": SourceDistribution,
        },
    )
