import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

# One scratch cache for this process and the commands it starts, set before JAX is imported.
CACHE = tempfile.TemporaryDirectory()
os.environ["XDG_CACHE_HOME"] = CACHE.name
os.environ["JAX_COMPILATION_CACHE_DIR"] = str(Path(CACHE.name, "jax"))
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.1"
os.environ["NUMBA_CACHE_DIR"] = str(Path(CACHE.name, "numba"))
os.environ.setdefault("JAX_PLATFORMS", "cpu")  # cuda,cpu runs the tests on a GPU
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # which the processes then share

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


def pytest_unconfigure():
    CACHE.cleanup()


@pytest.fixture(scope="module", autouse=True)
def quick_compiling(request):
    """Most tests compile for far longer than they run. Commands in a process of their own, and
    files that set OPTIMISED, are compiled as for a user."""
    import jax

    jax.devices()  # one, whichever test trains first
    jax.config.update("jax_disable_most_optimizations", not hasattr(request.module, "OPTIMISED"))


@pytest.fixture(scope="session")
def data():
    """The reference works' files, which the project does not ship."""
    if "HOPJAX_TEST_DATA" not in os.environ:
        pytest.skip("HOPJAX_TEST_DATA is not set")
    return Path(os.environ["HOPJAX_TEST_DATA"])


@pytest.fixture
def hopjax(capsys, monkeypatch, tmp_path):
    """Runs a command in this process, in an empty folder."""
    from hopjax import cli

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())

    def run(*arguments):
        capsys.readouterr()
        code = cli.run([str(argument) for argument in arguments])
        return subprocess.CompletedProcess(arguments, code, *capsys.readouterr())

    return run


@pytest.fixture
def refusal(hopjax):
    """Runs a command that must exit 2 with a short message, and gives the message."""

    def run(*arguments):
        done = hopjax(*arguments)
        assert done.returncode == 2, done
        assert not done.stdout
        assert 1 <= len(done.stderr.splitlines()) <= 2, done.stderr
        return done.stderr

    return run


@pytest.fixture(scope="session")
def winner(tmp_path_factory):
    """The JSON of the README's command, run where PyTorch cannot be imported."""
    home = tmp_path_factory.mktemp("home")
    (home / "torch.py").write_text("raise ModuleNotFoundError('torch')")
    done = subprocess.run(
        [sys.executable, ROOT / "scripts/train_dqn.py", "--num-envs", "4096", "--json"],
        cwd=home,
        env=os.environ | {"PYTHONPATH": str(home)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    return result | {"run_dir": home / result["run_dir"], "stderr": done.stderr}


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        pytest.skip("there is no chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a policy's page from disk, on a phone. It must raise nothing and fetch nothing."""
    from playwright.sync_api import expect

    from hopjax import page

    context = browser.new_context(viewport={"width": 360, "height": 740}, has_touch=True)
    tab, faults = context.new_page(), []
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("request", lambda x: x.url.startswith(("file:", "data:")) or faults.append(x.url))

    def opened(policy, address=""):
        (tmp_path / "game.html").write_bytes(page(policy).encode())
        tab.goto("about:blank")
        tab.goto((tmp_path / "game.html").as_uri() + address)
        expect(tab.locator("#controls")).to_be_visible()
        assert tab.evaluate("document.documentElement.scrollWidth") == 360
        return tab

    yield opened
    context.close()
    assert not faults
