"""A module that is compiled twice, to the same size, and swapped after it was recorded."""

import pytest
from support import vm
from support.kernels import parse_frames
from support.tools import PROGRAMS, perfsym

pytestmark = pytest.mark.vm

SCRIPT = """
names() { out=$1; shift; perfsym script -F ip,sym,symoff,dso "$@" >$out; }
both() { at=$1; shift; for ids in ids no-ids; do names $at-$ids -i $ids.data "$@"; done; }
# Taking the place of the old file, as `make modules_install` does.
install() { cp $1 /tmp/new; mv /tmp/new $KO; }
load() { insmod $1; grep spinner /proc/modules >>loads; }
without_ids() { perf record -F 499 -e cpu-clock "$@" /core-first cat /proc/spinner; }

KO=/lib/modules/$(uname -r)/spinner.ko
echo spinner.ko: >>${KO%/*}/modules.dep
install /first/spinner.ko
touch /first/spinner.ko
load $KO
perfsym record -N -F 499 -e cpu-clock -o ids.data cat /proc/spinner
without_ids -N -o no-ids.data
sleep 0.1

touch /second/spinner.ko
both compiled --module-dir /second
rmmod spinner
both compiled-and-unloaded --module-dir /second
load /second/spinner.ko
both loaded
both loaded-with-the-old-file --module-dir /first
install /second/spinner.ko
both loaded-and-installed
rm $KO
both loaded-from-the-build-tree --module-dir /second

# Installing a file does not change the module that has been loaded all along.
without_ids -N -o second.data
sleep 0.1
for build in first second; do
    install /$build/spinner.ko
    names installed-$build -i second.data
done

# Nothing but what perf has cached tells these two loads apart.
rm $KO
sed -i /spinner/d ${KO%/*}/modules.dep
without_ids -o cached.data
rmmod spinner && load /first/spinner.ko
names cached -i cached.data
rmmod spinner && load /second/spinner.ko

# The first build again, under a live view that has read the second one's symbols.
perfsym top --stdio -F 199 -d 1 >top &
until grep -q second_build top; do cat /proc/spinner; done
rmmod spinner && load /first/spinner.ko
for try in $(seq 100); do grep -q first_build top || cat /proc/spinner; done
kill $!
"""


@pytest.fixture(scope="module", params=vm.KERNELS)
def out(request, tmp_path_factory):
    kernel, folder = vm.kernel(request.param), tmp_path_factory.mktemp("rebuilt")
    source = PROGRAMS / "kernel/spinner.c"
    files = {
        f"/{name}/spinner.ko": kernel.build_module(folder / name, source, f"-DHOT={name}_build")
        for name in ("first", "second")
    }
    files["/core-first"] = vm.CORE_FIRST
    trees = [vm.packages(kernel, "linux-perf")] if kernel.arch == "arm64" else []
    return vm.boot(kernel, folder, SCRIPT, programs=["perf"], trees=trees, files=files)


def names_in(path):
    frames = parse_frames(path.read_text())
    return {frame.symbol for frame in frames if frame.owner == "spinner"} - {"spinner_show", ".plt"}


def test_the_size_does_not_tell_the_builds_apart(out):
    assert len({line.split()[1] for line in (out / "loads").read_text().splitlines()}) == 1


@pytest.mark.parametrize("name", ["no-ids", "second", "cached"])
def test_perf_does_not_say_which_build_ran(out, name):
    assert "spinner" not in perfsym("buildid-list", "-i", out / f"{name}.data").stdout


@pytest.mark.parametrize(
    ("moment", "with_ids", "without_ids"),
    [
        ("compiled", "first_build", "first_build"),
        ("compiled-and-unloaded", "first_build", "first_build"),
        ("loaded", "first_build", "[unknown]"),
        ("loaded-with-the-old-file", "first_build", "first_build"),
        ("loaded-and-installed", "[unknown]", "[unknown]"),
        ("loaded-from-the-build-tree", "[unknown]", "[unknown]"),
    ],
)
def test_the_second_build_never_lends_its_names(out, moment, with_ids, without_ids):
    assert names_in(out / f"{moment}-ids") == {with_ids}
    assert names_in(out / f"{moment}-no-ids") == {without_ids}


@pytest.mark.parametrize("build", ["first", "second"])
def test_a_module_that_stays_loaded_keeps_its_names(out, build):
    assert names_in(out / f"installed-{build}") == {"second_build"}


def test_a_live_view_follows_a_reload(out):
    assert "first_build" in (out / "top").read_text()


def test_perfs_cache_outranks_a_later_load(out):
    assert names_in(out / "cached") == {"second_build"}
