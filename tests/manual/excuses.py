"""The examples that test_pages.py does not run, and why. Any other that it cannot run fails it.

An example is named by its page and the text that it starts with. Each name must fit exactly one.
"""

WHEEL = "it builds and installs the wheel, as tests/packages/test-wheel.sh does"
INSTALL = "it builds and installs, as tests/ship/test-install.sh does"
TESTS = "it runs other tests in the source tree's own build"
GPU = "it needs an NVIDIA GPU"

BLOCKS = {
    ("README.md", "./quickstart packages"): f"{WHEEL}, and then runs all the tests",
    ("architecture.md", "client/sortctl ─"): "it is a diagram",
    ("architecture.md", '{"year, month name'): "it quotes a row that tests/logs tries",
    ("drivers.md", "make -C build tests/shaders/spills"): "it needs a Mesa with AMD's DRM shim",
    ("getting-started.md", "python3 -m venv"): WHEEL,
    ("getting-started.md", "./quickstart packages"): WHEEL,
    ("getting-started.md", "packaging/build-debs"): "it needs sudo; see test-debs.sh",
    ("getting-started.md", "./quickstart\n"): f"it needs sudo, and {INSTALL}",
    ("getting-started.md", "(cd build && ../configure"): INSTALL,
    ("getting-started.md", "find_package(sortd"): "tests/packages/cmake-project has these lines",
    ("library.md", "cudaDeviceProp"): GPU,
    ("logs.md", "journalctl -f -o json |"): "tests/logs/test_streams.py runs it, on a live pipe",
    ("performance.md", "sortd --backend gpu --tune chained=1"): "2^28 keys need a hardware GPU",
    ("protocol.md", "id: 6 create_buffer"): "it needs two GPUs; see tests/daemon/test-devices.c",
    ("python.md", "import sortd\nimport torch"): GPU,
    ("python.md", "make -C build check"): TESTS,
    ("python.md", "export SORTD="): GPU,
    ("service.md", "systemd-sysusers"): "it needs root and systemd",
    ("service.md", "[Service]"): "it needs root and systemd",
    ("service.md", "user 1000 has a quota"): "its numbers are one machine's; see test-users.c",
    ("testing.md", "CK_RUN_CASE=staging"): TESTS,
    ("testing.md", "SORTD_TEST_LARGE=1"): TESTS,
    ("testing.md", "make -C build bench"): GPU,
}

# The rest of their blocks do run.
COMMANDS = {
    ("service.md", "sortd --devices 2,3"): "it needs four GPUs",
}
