"""The installed program, and what it says of itself."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import MPIEXEC, PROGRAM, TIMEOUT, environment, refusal, tgpipe
from hosts import TEMPLATES, need

BUILD = Path(PROGRAM).parent
EMULATED = BUILD / "tests" / "libtgpipe_cuda_emulated.so"

# Has zsh complete a line at a terminal of its own, and prints what that showed.
ZSH = r"""
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "fpath=($1 \$fpath); autoload compinit; compinit -u -D; tgpipe() { print -r got \$@ end }"
zpty -w shell "$2"$'\t'
zpty -r shell shown '*got [a-z]*end*'
print -r -- $shown
"""


def output(*words, **options):
    done = subprocess.run(words, capture_output=True, text=True, timeout=TIMEOUT, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Installed in one place and moved to another, as a tarball is."""
    place = tmp_path_factory.mktemp("install")
    output("cmake", "--install", BUILD, "--prefix", place / "first")
    return (place / "first").rename(place / "second one")


@pytest.fixture(scope="module")
def flags():
    """Each command's, from its help."""
    commands = re.findall(r"^  ([a-z-]+) ", tgpipe("--help").stdout, re.MULTILINE)
    assert "train" in commands
    pattern = re.compile(r"^  (?:-\w, )?(--[\w-]+)", re.MULTILINE)
    return {command: set(pattern.findall(tgpipe(command, "--help").stdout)) for command in commands}


def test_versions():
    first, *rest = tgpipe("--version", ranks=2).stdout.splitlines()
    assert re.fullmatch(r"tgpipe \d+\.\d+\.\d+", first)
    assert [line.split()[0] for line in rest] == ["MPI", "HDF5", "BLAS", "CUDA", "NCCL"]
    assert all(re.search(r"\d\.\d", line) for line in rest[:2])
    missing = tgpipe("--version", env={"TGPIPE_CUDA_MODULE": "/missing.so"}).stdout
    assert "CUDA   none: cannot load the CUDA backend: /missing.so" in missing


def test_the_installed_program_finds_its_cuda_module(prefix):
    module = prefix / "lib/tgpipe/tgpipe_cuda.so"
    assert module.exists() == (BUILD / "tgpipe_cuda.so").exists()
    if not module.exists():
        if not EMULATED.exists():
            pytest.skip("needs the CUDA backend or its emulator")
        module.parent.mkdir(parents=True)
        shutil.copy(EMULATED, module)
    shown = output(prefix / "bin/tgpipe", "--version", env=os.environ | {"TGPIPE_CUDA_MODULE": ""})
    assert re.search(r"^CUDA +\d+\.\d+, with", shown, re.MULTILINE), shown


def test_templates_and_docs_are_installed(prefix):
    installed = prefix / "share/tgpipe/jobscripts"
    assert set(os.listdir(installed)) == set(os.listdir(TEMPLATES)) - {"dependencies.sh"}
    assert os.access(installed / "quickstart.sh", os.X_OK)
    for script in (TEMPLATES.parent / "scripts").glob("*.py"):
        assert os.access(prefix / "share/tgpipe/scripts" / script.name, os.X_OK)
    assert (prefix / "share/doc/tgpipe/docs/reference/clusters.md").exists()


def test_the_manual_page_has_every_flag(prefix, flags):
    need("groff")
    page = output("groff", "-man", "-ww", "-Tascii", "-P-cbou", prefix / "share/man/man1/tgpipe.1")
    for command, wanted in flags.items():
        section = re.search(rf"^tgpipe {command}\n(.*?)^\S", page, re.MULTILINE | re.DOTALL)[1]
        assert set(re.findall(r"^ {7}(?:-\w, )?(--[\w-]+)", section, re.MULTILINE)) == wanted


def test_completion_in_bash(prefix, flags):
    def complete(*words):
        call = 'COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _tgpipe "$1" "${@: -1}" "${@: -2:1}"'
        script = prefix / "share/bash-completion/completions/tgpipe"
        return set(
            output(
                "bash", "-c", f'source "$0"; {call}; echo "${{COMPREPLY[@]}}"', script, "tgpipe", *words
            ).split()
        )

    assert complete("") == {*flags, "--help", "--version"}
    for command, wanted in flags.items():
        assert complete(command, "--") == wanted | {"--help"}
    assert complete("train", "--device", "c") == complete("train", "--device", "=", "c") == {"cpu", "cuda"}
    assert complete("train", "") == set()  # which leaves it to the names of files


def test_completion_in_fish(prefix, flags):
    need("fish")

    def complete(line):
        script = prefix / "share/fish/vendor_completions.d/tgpipe.fish"
        shown = output(
            "fish", "-N", "-c", "function tgpipe; end; source $argv[1]; complete -C $argv[2]", script, line
        )
        return {entry.split("\t")[0] for entry in shown.splitlines()}

    assert complete("tgpipe ") == set(flags)
    assert complete("tgpipe train --") == flags["train"]
    assert complete("tgpipe train --device c") == {"cpu", "cuda"}


@pytest.mark.parametrize(
    ("typed", "line"),
    [("trai", "train"), ("train --epoc", "train --epochs"), ("train --device cu", "train --device cuda")],
)
def test_completion_in_zsh(prefix, typed, line):
    need("zsh")
    folder = f"'{prefix}/share/zsh/vendor-completions'"
    assert re.search(f"got {line}=? end", output("zsh", "-f", "-c", ZSH, "zsh", folder, f"tgpipe {typed}"))


def test_the_reference_needs_no_other_ranks():
    assert tgpipe("--manual", env={"SLURM_STEP_NUM_TASKS": "4"}).stdout.startswith(".TH TGPIPE 1")
    assert "'csh' is not one of bash, zsh, fish" in refusal("--completion", "csh")


def run_example(program, *words, ranks=None, **options):
    launcher = [MPIEXEC, "-n", str(ranks)] if ranks else []
    return output(*launcher, program, *words, env=environment(ranks), **options)


def check_examples(train, communicator, folder):
    shown = run_example(train, cwd=folder)
    assert float(re.search(r"^test AP (.*)", shown, re.MULTILINE)[1]) > 0.9
    habit, other, _, taken_up = map(float, re.findall(r"item \d+: (.*)", shown))
    assert habit > other < taken_up
    tgpipe("generate", "--events", 2000, "--nodes", 50, "-o", folder / "data.h5")
    shown = run_example(communicator, folder / "data.h5", folder / "runs", ranks=3)
    assert sorted(re.findall(r"(\w+) on (\d) ranks: test AP 0", shown)) == [("jodie", "1"), ("tgn", "2")]


def test_the_examples_build_by_pkg_config(prefix, tmp_path):
    need("pkg-config")
    env = os.environ | {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    words = shlex.split(output("pkg-config", "--cflags", "--libs", "tgpipe", env=env))
    for compiler, name in [("cc", "train"), ("mpicc", "communicator")]:
        output(compiler, prefix / f"share/tgpipe/examples/{name}.c", *words, "-o", tmp_path / name)
    assert str(prefix) in output("ldd", tmp_path / "train")
    check_examples(tmp_path / "train", tmp_path / "communicator", tmp_path)


def test_the_examples_build_by_cmake(prefix, tmp_path):
    output("cmake", "-S", prefix / "share/tgpipe/examples", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    output("cmake", "--build", tmp_path)
    assert str(prefix) in output("ldd", tmp_path / "example_train")
    check_examples(tmp_path / "example_train", tmp_path / "example_communicator", tmp_path)


def symbols(prefix, which):
    listed = output("nm", "--dynamic", f"--{which}-only", prefix / "lib/libtgpipe.so")
    return {line.split()[-1].split("@")[0] for line in listed.splitlines()}


def test_the_library_exports_its_header_and_no_more(prefix):
    declared = re.findall(
        r"^TGPIPE_API [^(]*?(\w+)\(", (prefix / "include/tgpipe.h").read_text(), re.MULTILINE
    )
    assert symbols(prefix, "defined") == set(declared)


def test_the_library_leaves_the_process_alone(prefix):
    imported = symbols(prefix, "undefined")
    assert {"MPI_Comm_dup", "calloc"} <= imported
    ending = {"exit", "_exit", "_Exit", "quick_exit", "atexit", "MPI_Init", "MPI_Init_thread", "MPI_Finalize"}
    settings = {"signal", "sigaction", "raise", "setenv", "putenv", "setlocale", "chdir", "umask"}
    assert not imported & (ending | settings | {"printf", "__printf_chk", "puts", "putchar", "stderr"})
