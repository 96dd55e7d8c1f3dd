"""What is left of an edit to a header's template once the units have been compared."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from gitverify.errors import Cause
from gitverify.impact.conditions import condition_at
from gitverify.impact.edits import Gap, file_gap
from gitverify.impact.survey import Survey
from gitverify.sources import is_template, made_from
from gitverify.tree import FileChange

_SETTING = re.compile(r"#\s*(?:(?:cmake|meson)define\w*|undef)\s+(\w+)|#\s*define\s+(\w+).*[@$]")


def template_gaps(survey: Survey, file: FileChange) -> Iterator[Gap]:
    """Units compare what default settings make of a template, if they read that at all."""
    if not (file.old and file.new and is_template(file.new)) or survey.reads_alike(file):
        return
    path, codebase, name = file.new, survey.new, posixpath.basename(made_from(file.new))
    units = (unit for pair in survey.pairs.values() for unit in (pair.old, pair.new) if unit)
    made = {each for unit in units for each in unit.files if posixpath.basename(each) == name}
    generated = codebase.build.generated
    if any(codebase.layout.read(each) or (generated and generated.read(each)) for each in made):
        reason = f"both versions were compiled with one {name}, which was made before"
        yield file_gap(path, reason, f"verify it in a clone that has no {name}", Cause.SETUP)
        return
    sources = survey.old.source(file.old), codebase.source(path)
    lines = [
        {(condition_at(each, n), " ".join(text.split())): n for n, text in enumerate(each.lines, 1)}
        for each in sources
    ]
    for side in (0, 1):
        for condition, text in (key for key in lines[side] if key not in lines[1 - side]):
            setting = _SETTING.match(text)
            if setting and (
                side or not set(codebase.index.having(setting[1] or setting[2])) - {path}
            ):
                continue
            is_code = text and not re.match(r"#\s*(?:if|el|endif)", text)
            if is_code and (setting or condition or "@" in text or not made):
                reason = "what the build makes of this line was not compared"
                gap = file_gap(path, reason, "review it by hand", Cause.INACTIVE)
                yield gap._replace(line=lines[side][condition, text])
                return
