"""write_stub.py FOLDER_OF_CORE PACKAGE STUB SPARK_STUB: stubs with each `**options` spelt out."""

import ast
import copy
import runpy
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

_SPARK_IMPORTS = """
from collections.abc import Mapping, Sequence
from typing import Any, Literal, overload
import xarray as xr
from pyspark.sql import DataFrame
from eofkit._commands import Listing, Path, PathOrDataset, Range
from eofkit.spark._eof import Modes as Modes
"""


def _expression(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def _declaration(function: ast.FunctionDef, types: dict[str, str], docstring: str) -> ast.FunctionDef:
    declared = copy.deepcopy(function)
    declared.decorator_list, declared.body = [], [ast.Expr(ast.Constant(docstring))]
    arguments = declared.args
    own = {argument.arg for argument in arguments.args + arguments.kwonlyargs}
    arguments.kwarg = None
    for name in (name for name in types if name not in own):
        arguments.kwonlyargs.append(ast.arg(name, _expression(types[name])))
        arguments.kw_defaults.append(None if types[name] == "Literal[True]" else ast.Constant(None))
    return declared


def _declarations(function: ast.FunctionDef, types: dict[str, str], docstring: str) -> Iterator[ast.stmt]:
    """With `explain=True`, a function returns text."""
    if "explain" not in types:
        yield _declaration(function, types, docstring)
        return
    for explain, returns in (("Literal[False] | None", function.returns), ("Literal[True]", ast.Name("str"))):
        declared = _declaration(function, types | {"explain": explain}, docstring)
        declared.decorator_list, declared.returns = [ast.Name("overload")], returns
        yield declared


def _stub(source: str, core: Any, signatures: dict[str, Any]) -> str:
    statements: list[ast.stmt] = ast.parse("from typing import overload").body
    for statement in ast.parse(source).body[1:]:
        if not isinstance(statement, ast.FunctionDef):
            statements.append(statement)
        elif not statement.name.startswith("_"):
            keywords = signatures["keywords_of"](statement.name, core.options)
            types = {name: keyword.annotation for name, keyword in keywords.items()}
            docstring = signatures["documented"](ast.get_docstring(statement), keywords)
            statements += _declarations(statement, types, docstring)
    return ast.unparse(ast.Module(statements, [])) + "\n"


def _spark_stub(folder: Path, core: Any, signatures: dict[str, Any]) -> str:
    changes = runpy.run_path(str(folder / "_keywords.py"))
    usual = signatures["keywords_of"]("eof", core.options)
    keywords = {name: one for name, one in usual.items() if name not in changes["REFUSED"]}
    keywords |= {name: signatures["Keyword"](*one) for name, one in changes["OWN"].items()}
    source = ast.parse((folder / "_eof.py").read_text("utf-8")).body
    function = [one for one in source if isinstance(one, ast.FunctionDef) and one.name == "eof"][-1]
    function.returns = ast.Name("Modes")
    types = {name: keyword.annotation for name, keyword in keywords.items()}
    docstring = signatures["documented"](ast.get_docstring(function), keywords)
    statements = [*ast.parse(_SPARK_IMPORTS).body, *_declarations(function, types, docstring)]
    return ast.unparse(ast.Module(statements, [])) + "\n"


def main(folder_of_core: Path, package: Path, stub: Path, spark_stub: Path) -> None:
    sys.path.insert(0, str(folder_of_core))
    signatures = runpy.run_path(str(package / "_signatures.py"))
    source = (package / "_commands.py").read_text("utf-8")
    stub.write_text(_stub(source, import_module("_core"), signatures), "utf-8")
    spark_stub.write_text(_spark_stub(package / "spark", import_module("_core"), signatures), "utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
