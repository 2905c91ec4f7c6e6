"""What kind of file a name and its first bytes show: a program's output, a script, a plot and so on."""

import re
from typing import Literal

Kind = Literal["output", "script", "source", "plot", "document", "binary", "private"]

_EXTENSIONS: dict[Kind, str] = {
    "script": "sh bash zsh csh sbatch slurm pbs job sub qsub lsf sge batch",
    "source": """c h cc cpp cxx hpp hh cu cuh cl hip f f77 f90 f95 f03 py ipynb r rmd jl java scala rs go
        js ts pl rb lua m gp gnu gnuplot plt p mk cmake in am ac toml ini cfg conf css bat ps1 ll ptx
        par inp lmp nml mdp prm scf jinja j2 d hy lisp clj hs cs kt swift tcl awk
        upf config nf lock rproj nb mw sql mlir llir ttir ttgir sass amdgcn source""",
    "plot": "png jpg jpeg gif svg eps ps pdf bmp pgm ppm tif tiff webp mp4 vtk vtu bov fig",
    "document": "md qmd adoc rst tex bib html htm doc docx odt ppt pptx rtf org aux toc bbl blg fls",
    "binary": "so a exe x bin pyc class jar mod npy npz pkl h5 hdf5 nc swp cubin hsaco",
    "private": "pem key crt p12 pfx env netrc kdbx gpg",
}
_BY_EXTENSION = {extension: kind for kind, text in _EXTENSIONS.items() for extension in text.split()}
_BY_NAME: dict[str, Kind] = {
    **dict.fromkeys(("makefile", "cmakelists", "cmakecache", "dockerfile", "requirements"), "source"),
    **dict.fromkeys(
        ("build", "make", "cmake", "compile", "configure", "config", "install", "ctest"), "source"
    ),
    **dict.fromkeys(("readme", "license", "licence", "copying", "changelog", "authors"), "document"),
    **dict.fromkeys(("cpuinfo", "lscpu", "meminfo"), "document"),
    **dict.fromkeys(("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "credentials", "secrets"), "private"),
    **dict.fromkeys(("token", "password", "passwords", "authorized_keys", "known_hosts"), "private"),
}
_README = re.compile(r"readme[-_ ]")
_JOB_OUTPUT = re.compile(r"\.(?:out|log|stdout|o\d+)$")
_TEX_LOG = re.compile(rb"This is \w*TeX, ")
_INCLUDE = re.compile(rb'(?m)^#include ?[<"]')  # which shows an editor's backup of a source file
# The reports of rocprof-compute, gprof and Valgrind, which time kernels or functions and no run.
_ANALYSIS = re.compile(rb"\n0\.1 Top Kernels|\AFlat profile:\n|\Adesc: I1 cache:|\A# callgrind format")
_PROGRAMS = (".py", ".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".cu", ".java", ".go", ".pl")
_CODE = re.compile(rb'(?m)\A#!|^(?:#include ?[<"]|import [\w(]|from [\w.]+ import |def \w+\()')
_GNUPLOT = re.compile(rb"(?m)^\s*set (?:term|terminal|[xy]label|[xy]range) ")
_SCRIPT = re.compile(rb"#! ?\S*(?:/|/env )(?:ba|z|k|c|tc|da)?sh\b|#(?:SBATCH|PBS|BSUB) ")


def kind_of(path: str, head: bytes = b"") -> Kind:
    """Return a file's kind. Without `head`, which is its first bytes, the name alone decides."""
    name = path.rpartition("/")[2].lower()
    if name.startswith(".") or "/." in f"/{path}".replace("/../", "/") or b"PRIVATE KEY-----" in head[:4096]:
        return "private"
    stem, dot, extension = name.rpartition(".")
    stem = "readme" if _README.match(name) else stem if dot else name
    named = _BY_NAME.get(stem) or (_BY_EXTENSION.get(extension) if dot else None)
    if named and not (extension == "md" and b"| Samples |" in head):  # NVBench writes its table as Markdown
        return named
    if b"\0" in head[:4096] or head.startswith(b"PK\3\4"):
        return "binary"
    if _TEX_LOG.match(head):
        return "document"
    if _JOB_OUTPUT.search(name):  # even if the job began by printing its script
        return "output"
    if _ANALYSIS.search(head[:8192]):
        return "document"
    if _SCRIPT.match(head):
        return "script"
    is_code = head.startswith(b"#!") or _INCLUDE.search(head[:2048]) or _GNUPLOT.search(head[:2048])
    return "source" if is_code else "output"


def is_program(path: str, data: bytes) -> bool:
    """Return whether name and content both show source code. An output may be named after its source."""
    return path.endswith(_PROGRAMS) and _CODE.search(data, 0, 8192) is not None


def is_report(path: str) -> bool:
    """Return whether a file is Markdown, which may hold a study's only tables."""
    return path.lower().endswith(".md") and kind_of(path) == "document"
