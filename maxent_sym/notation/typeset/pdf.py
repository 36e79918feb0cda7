"""LaTeX to PDF, where TeX is installed."""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from maxent_sym.errors import InputError

MAX_SECONDS = 120
_REMEDY = "Write a .tex or .md file instead"


class Compiled(NamedTuple):
    pdf: bytes
    log: str


def compile_latex(source: str) -> Compiled:
    program = shutil.which("pdflatex")
    if program is None:
        raise InputError(f"A PDF needs pdflatex, which is not on the PATH. {_REMEDY}, or install TeX Live.")
    command = [program, "-no-shell-escape", "-interaction=batchmode", "-halt-on-error", "document.tex"]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "document.tex")
        file.write_text(source, encoding="utf-8")
        try:
            run = subprocess.run(command, cwd=folder, capture_output=True, timeout=MAX_SECONDS, check=False)
        except subprocess.TimeoutExpired:
            raise InputError(f"pdflatex took more than {MAX_SECONDS} seconds. {_REMEDY}.") from None
        written = file.with_suffix(".log")
        log = (written.read_bytes() if written.exists() else run.stderr).decode(errors="replace")
        if run.returncode:
            fault = next((line for line in log.splitlines() if line.startswith("!")), log[-200:])
            raise InputError(f"pdflatex failed: {fault.strip('! .')}. {_REMEDY}.")
        return Compiled(file.with_suffix(".pdf").read_bytes(), log)
