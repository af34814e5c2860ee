"""Compile the core once, into an archive that libampdc and each binding in ampdc_c link.

AMPDC_OPENMP=0 builds without OpenMP. CC, CFLAGS and LDFLAGS are honored.
"""

import copy
import os
import re
import shlex
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError
from setuptools.modified import newer_group

PACKAGE = Path("ampdc_c")
INCLUDES = [str(PACKAGE / directory) for directory in ("include", "simd", "core/runtime")]
HEADERS = [str(path) for path in sorted(PACKAGE.rglob("*.h"))]
LIMITED_API = [("Py_LIMITED_API", "0x030F0000")]
DIRECTIVES = {"language_level": 3, "cdivision": True, "auto_pickle": False}
# No fused multiply-add but where the vector loops ask for it, so that compilers agree.
UNIX_FLAGS = [
    "-O3",
    "-g0",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-ffp-contract=off",
    "-fvisibility=hidden",
    "-ffunction-sections",
    "-fdata-sections",
]
USER_CFLAGS = shlex.split(os.environ.get("CFLAGS", ""))
USER_LDFLAGS = shlex.split(os.environ.get("LDFLAGS", ""))

# Listing the C library as an extension has setuptools include it in wheels and in-place builds.
LIBRARY = Extension("ampdc_c.library.libampdc", [])
LIBRARY_FILE = {"win32": "ampdc.dll", "darwin": "libampdc.dylib"}.get(sys.platform, "libampdc.so")
EXPORTS = re.findall(r"\b(ampdc_\w+)\(", (PACKAGE / "include" / "ampdc.h").read_text())


def cythonize_directory(directory: Path, pattern: str) -> list[Extension]:
    """Translate the Cython files that match `pattern` in `directory` to C."""
    modules = [
        Extension(
            ".".join(path.with_suffix("").parts),
            [path.as_posix()],
            include_dirs=INCLUDES,
            define_macros=LIMITED_API,
            py_limited_api=True,
        )
        for path in sorted(directory.glob(pattern))
    ]
    return cythonize(modules, build_dir="build/cython", compiler_directives=DIRECTIVES, quiet=True)


class BuildWithCore(build_ext):
    def build_extensions(self) -> None:
        self.is_msvc = self.compiler.compiler_type == "msvc"
        compile_flags, link_flags = self.find_openmp_flags()
        if self.is_msvc:
            compile_flags += ["/O2", "/Gy", "/Gw"]
        else:
            compile_flags += UNIX_FLAGS + USER_CFLAGS
            link_flags += [
                "-lm",
                "-Wl,-dead_strip" if sys.platform == "darwin" else "-Wl,--gc-sections",
            ]
            # Some interpreters add their own directory, which means nothing on another machine.
            self.compiler.linker_so = [
                flag
                for flag in self.compiler.linker_so
                if not flag.startswith("-Wl,-rpath") or flag in USER_LDFLAGS
            ]
        archive = self.build_core(compile_flags)
        for extension in self.extensions:
            extension.extra_compile_args = compile_flags
            extension.extra_link_args = link_flags
            extension.extra_objects = [archive]
            extension.depends = [*extension.depends, archive]
        self.parallel = True
        super().build_extensions()

    def find_openmp_flags(self) -> tuple[list[str], list[str]]:
        """Return the first compile and link flags that build an OpenMP program, or empty lists."""
        unix = [(["-fopenmp"], ["-fopenmp"]), (["-Xpreprocessor", "-fopenmp"], ["-lomp"])]
        candidates = [(["/openmp"], [])] if self.is_msvc else unix
        for compiling, linking in candidates if os.environ.get("AMPDC_OPENMP") != "0" else []:
            with tempfile.TemporaryDirectory() as directory:
                source = Path(directory, "probe.c")
                source.write_text("#include <omp.h>\nint main(void) { omp_get_max_threads(); }\n")
                try:
                    objects = self.compiler.compile(
                        [str(source)], directory, extra_postargs=compiling
                    )
                    extra = linking + USER_LDFLAGS
                    self.compiler.link_executable(objects, "probe", directory, extra_postargs=extra)
                except CompileError, LinkError:
                    continue
            return compiling, linking
        self.warn("building without OpenMP: ampdc will use one thread")
        return [], []

    def compile_stale(self, sources: list[str], flags: list[str]) -> list[str]:
        """Compile what is out of date, and return every object's path."""
        objects = self.compiler.object_filenames(sources, output_dir=self.build_temp)

        def compile_source(source: str, object_path: str) -> None:
            if self.force or newer_group([source, *HEADERS], object_path):
                self.compiler.compile(
                    [source], self.build_temp, LIMITED_API, INCLUDES, extra_postargs=flags
                )

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(compile_source, sources, objects))
        return objects

    def compile_without_python(self, directory: Path, flags: list[str]) -> list[str]:
        prelude = ["/FIstandalone.h"] if self.is_msvc else ["-include", "standalone.h"]
        sources = [module.sources[0] for module in cythonize_directory(directory, "**/*.pyx")]
        return self.compile_stale(sources, flags + prelude)

    def build_core(self, flags: list[str]) -> str:
        objects = self.compile_without_python(PACKAGE / "core", flags)
        objects += self.compile_stale(sorted(map(str, PACKAGE.glob("simd/*.c"))), flags)
        archive = self.compiler.library_filename("core", output_dir=self.build_temp)
        if newer_group(objects, archive):
            Path(archive).unlink(missing_ok=True)
        self.compiler.create_static_lib(objects, "core", self.build_temp)
        return archive

    def build_extension(self, extension: Extension) -> None:
        if extension is LIBRARY:
            self.build_library()
        else:
            super().build_extension(extension)

    def build_library(self) -> None:
        """Link libampdc so that it exports the header's functions alone, and lacks no symbol."""
        target = Path(self.get_ext_fullpath(LIBRARY.name))
        exports = Path(self.build_temp, "exports.txt")
        linker = copy.copy(self.compiler)
        if self.is_msvc:
            flags = [f"/EXPORT:{name}" for name in EXPORTS]
            flags += [f"/IMPLIB:{target.with_suffix('.lib')}"]
        elif sys.platform == "darwin":
            exports.write_text("\n".join(f"_{name}" for name in EXPORTS))
            plugin_only = ("-bundle", "-undefined", "dynamic_lookup")
            linker.linker_so = [flag for flag in linker.linker_so if flag not in plugin_only]
            flags = ["-dynamiclib", f"-Wl,-install_name,@rpath/{LIBRARY_FILE}"]
            flags += [f"-Wl,-exported_symbols_list,{exports}"]
        else:
            exports.write_text(f"{{ global: {'; '.join(EXPORTS)}; local: *; }};")
            flags = [f"-Wl,-soname,{LIBRARY_FILE}", f"-Wl,--version-script,{exports}"]
            flags += ["-Wl,--no-undefined"]
        visible = [flag for flag in LIBRARY.extra_compile_args if flag != "-fvisibility=hidden"]
        objects = self.compile_without_python(PACKAGE / "library", visible)
        linker.link_shared_object(
            objects + LIBRARY.extra_objects,
            str(target),
            extra_postargs=LIBRARY.extra_link_args + flags,
        )

    def get_ext_filename(self, fullname: str) -> str:
        *directorys, name = fullname.split(".")
        if name == "libampdc":
            return str(Path(*directorys, LIBRARY_FILE))
        return super().get_ext_filename(fullname)

    def copy_extensions_to_source(self) -> None:
        super().copy_extensions_to_source()
        for import_library in Path(self.build_lib, PACKAGE).glob("library/*.lib"):
            self.copy_file(str(import_library), str(PACKAGE / "library"))


setup(
    ext_modules=[*cythonize_directory(PACKAGE, "*.pyx"), LIBRARY],
    cmdclass={"build_ext": BuildWithCore},
    options={"bdist_wheel": {"py_limited_api": "cp315"}},
)
