"""Building programs against libperfsym, with the compiler and the sanitizers of this build."""

import json

from support.tools import BUILD, ROOT, need, run

HEADER = ROOT / "include/perfsym/perfsym.h"
SHARED_LIBRARY = BUILD / "src/api/libperfsym.so"
STATIC_LIBRARY = BUILD / "src/api/libperfsym.a"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]


def build_option(name):
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    return next(option["value"] for option in options if option["name"] == name)


def sanitizers():
    """As -fsanitize takes them, or None."""
    value = build_option("b_sanitize")
    value = value if isinstance(value, str) else ",".join(value)
    return None if value in ("none", "") else value


def link(output, source, *flags):
    """Builds a C or C++ file with the shared library, and with no header but the public one."""
    is_c = source.suffix == ".c"
    if sanitizers():
        compiler = [need("clang" if is_c else "clang++"), f"-fsanitize={sanitizers()}"]
    else:
        compiler = [need("gcc" if is_c else "g++")]
    library = [SHARED_LIBRARY, f"-Wl,-rpath,{SHARED_LIBRARY.parent}"]
    run(*compiler, *STRICT, "-g", "-I", ROOT / "include", *flags, "-o", output, source, *library)
    return output
