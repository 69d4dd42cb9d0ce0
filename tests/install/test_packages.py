"""Each way to install perfsym, doing its main job away from the checkout."""

import re
import shutil

import pytest
from support.library import build_option, sanitizers
from support.tools import BUILD, ROOT, need, perfsym, run

pytestmark = [
    pytest.mark.packages,
    pytest.mark.skipif(sanitizers() is not None, reason="a sanitized build is not for installing"),
]

FRAME = re.compile(r"^\t *(\w+) (\S+)", re.MULTILINE)


@pytest.fixture
def folder(tmp_path):
    """Holds an archive, and a program to read it."""
    for name in ("word_count.psym", "print_stacks.c"):
        shutil.copy(ROOT / "examples" / name, tmp_path)
    return tmp_path


def check_stacks(folder, *command, **options):
    archive = folder / "word_count.psym"
    expected = FRAME.findall(perfsym("script", "-F", "ip,sym", "-i", archive).stdout)
    assert len(expected) > 100
    assert FRAME.findall(run(*command, archive, cwd=folder, **options).stdout) == expected


def needs_shared_library(program):
    return "libperfsym.so.0" in run(need("readelf"), "-d", program).stdout


def check_installation(folder, root, prefix):
    """`root` stands for /."""
    usr = root / prefix.lstrip("/")
    [pc_file] = usr.rglob("perfsym.pc")
    libraries = pc_file.parents[1]
    check_stacks(folder, usr / "bin/perfsym", "script", "-F", "ip,sym", "-i")
    for installed in (usr / "bin/perfsym", libraries / "libperfsym.so.0"):
        assert "PATH)" not in run(need("readelf"), "-d", installed).stdout

    def pkg_config(*flags):
        environment = {"PKG_CONFIG_PATH": pc_file.parent, "PKG_CONFIG_SYSROOT_DIR": root}
        return run(need("pkg-config"), *flags, "perfsym", env=environment).stdout.split()

    assert pkg_config("--modversion") == perfsym("version").stdout.split()[-1:]
    build = need("cc"), "print_stacks.c", *pkg_config("--cflags")
    run(*build, "-o", "shared", *pkg_config("--libs"), cwd=folder)
    check_stacks(folder, "./shared", env={"LD_LIBRARY_PATH": libraries})

    # These names are also ours, inside the library.
    (folder / "clash.c").write_text("int error_new, text_free, session_create;")
    static = [
        flag.replace("-lperfsym", "-l:libperfsym.a") for flag in pkg_config("--static", "--libs")
    ]
    run(*build, "clash.c", "-o", "static", *static, cwd=folder)
    check_stacks(folder, "./static")
    assert needs_shared_library(folder / "shared") and not needs_shared_library(folder / "static")

    for page in ("perfsym", "perfsym-report", "libperfsym"):
        assert "SEE ALSO" in run(need("man"), "-M", usr / "share/man", page).stdout
    for pattern in ("bash-completion/completions/perfsym", "zsh/*/_perfsym", "doc/perfsym/NOTICE*"):
        assert list((usr / "share").glob(pattern)), pattern


def test_meson_install(folder):
    run(need("meson"), "install", "-C", BUILD, "--no-rebuild", "--destdir", folder / "root")
    check_installation(folder, folder / "root", build_option("prefix"))


def test_the_debian_packages(folder):
    need("dh")
    # The real rules, from the source up; only the optimiser is off, for time.
    environment = {"DEB_BUILD_OPTIONS": "noopt noautodbgsym parallel=auto"}
    built = run(ROOT / "scripts/build-deb", folder / "debs", env=environment, timeout=1800)
    fields = {}
    for package in built.stdout.split():
        run("dpkg-deb", "--extract", package, folder / "root")
        control = dict(re.findall(r"^(\S+): (.*)", run("dpkg-deb", "-f", package).stdout, re.M))
        fields[control["Package"]] = control
    assert set(fields) == {"perfsym", "libperfsym0", "libperfsym-dev"}
    for name in ("perfsym", "libperfsym0"):
        assert "libzydis" in fields[name]["Depends"]
        assert fields[name]["Built-Using"].startswith("libiberty (= ")
        assert fields[name]["Version"] == perfsym("version").stdout.split()[-1]
        assert "Redistribution" in (folder / "root/usr/share/doc" / name / "copyright").read_text()
    check_installation(folder, folder / "root", "/usr")


def test_as_a_meson_subproject(folder):
    need("git")
    (folder / "subprojects").mkdir()
    (folder / "subprojects/perfsym.wrap").write_text(
        f"[wrap-git]\nurl = {ROOT.as_uri()}\nrevision = head\ndepth = 1\n"
        "[provide]\ndependency_names = perfsym\n"
    )
    (folder / "meson.build").write_text(
        "project('user', 'c')\n"
        "executable('shared', 'print_stacks.c', dependencies: dependency('perfsym'))\n"
        "executable('static', 'print_stacks.c',\n"
        "  dependencies: dependency('perfsym', static: true))\n"
    )
    run(
        need("meson"),
        "setup",
        "build",
        "-Dbuildtype=plain",
        "--force-fallback-for=perfsym",
        cwd=folder,
    )
    run(need("ninja"), "-C", "build", cwd=folder, timeout=1800)
    for kind in ("shared", "static"):
        check_stacks(folder, f"build/{kind}")
        assert needs_shared_library(folder / "build" / kind) == (kind == "shared")
    assert not (folder / "build/subprojects/perfsym/perfsym").exists()
