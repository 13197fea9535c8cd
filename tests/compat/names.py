"""names.py [CLANG'S FLAGS]: fails if a public name is in no program of this folder. It needs Debian's python3-clang-19."""

import pathlib
import re
import sys

from clang.cindex import AccessSpecifier, CursorKind as Kind, Diagnostic, Index, TranslationUnit

HERE = pathlib.Path(__file__).resolve().parent
INCLUDE = HERE.parents[1] / "include"
SCOPES = {Kind.NAMESPACE, Kind.CLASS_DECL, Kind.STRUCT_DECL, Kind.CLASS_TEMPLATE, Kind.ENUM_DECL}
PARAMETERS = {Kind.TEMPLATE_TYPE_PARAMETER, Kind.TEMPLATE_NON_TYPE_PARAMETER}

# Their members are those of public classes.
BASES = {"queue_interface", "ring_interface", "command_base"}


def names_in(scope, path):
    for each in scope.get_children():
        if each.access_specifier in (AccessSpecifier.PRIVATE, AccessSpecifier.PROTECTED) or each.kind in PARAMETERS:
            continue
        if each.spelling == "detail":
            for base in each.get_children():
                yield from names_in(base, f"{path}::{base.spelling}") if base.spelling in BASES else ()
        elif (each.kind.is_declaration() or each.kind == Kind.CONCEPT_DECL) and each.spelling.isidentifier():
            yield path, each.spelling
            yield from names_in(each, f"{path}::{each.spelling}") if each.kind in SCOPES else ()


def public_names(flags):
    headers = [each.relative_to(INCLUDE) for each in sorted(INCLUDE.glob("hawser/**/*.hpp"))]
    headers = [each for each in headers if not re.search("/detail/|backend/.*/", str(each))]
    cuda = [each for each in headers if re.search("cuda|cupti", each.name)]
    for group in cuda, [each for each in headers if each not in cuda]:  # HIP's and CUDA's cannot share a file
        source = [("all.cpp", "".join(f"#include <{each}>\n" for each in group))]
        unit = Index.create().parse("all.cpp", flags, source, TranslationUnit.PARSE_SKIP_FUNCTION_BODIES)
        assert not (errors := [str(each) for each in unit.diagnostics if each.severity >= Diagnostic.Error]), errors
        for each in unit.cursor.get_children():
            yield from names_in(each, "hawser") if each.spelling == "hawser" else ()
    for each in headers:
        yield from (("macro", name) for name in re.findall(r"#define (HAWSER_(?!DETAIL)\w+)", (INCLUDE / each).read_text()))


def main():
    code = "".join(each.read_text() for each in HERE.glob("*.?pp"))
    used = set(re.findall(r"\w+", re.sub(r'//.*|"(?:[^"\\\n]|\\.)*"|#include.*', " ", code)))
    names = set(public_names(sys.argv[1:]))
    missing = sorted(f"{path}::{name}" for path, name in names if name not in used)
    print(f"{len(names) - len(missing)} of {len(names)} public names are used in tests/compat", *missing, sep="\n")
    sys.exit(1 if missing or not names else 0)


if __name__ == "__main__":
    main()
