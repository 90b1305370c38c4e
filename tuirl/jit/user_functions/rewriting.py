"""Rewriting of a function's source before it is compiled. The line numbers stay the same.

numba cannot compile a generator expression, so `any(x > limit for x in row)` becomes a call of a
new function that takes `limit` and `row`. Compiled code cannot be interrupted, so a `while` loop
raises an exception after MAX_ITERATIONS.
"""

import ast
import inspect
import linecache
from types import FunctionType
from typing import Any, cast

MAX_ITERATIONS = 10**7
REDUCTION_TEMPLATES = {
    "any": ("pass", "if ELEMENT: return True", "return False"),
    "all": ("pass", "if not ELEMENT: return False", "return True"),
    "sum": ("_total = 0", "_total += ELEMENT", "return _total"),
}
"""By built-in function, the statements before, inside and after the loops."""


def rewrite_function(function: FunctionType) -> FunctionType:
    """Return the rewritten `function`, or the original if it needs no change or has no source."""
    code = function.__code__
    definition = _find_definition(function)
    if not (definition and _has_node(definition, ast.GeneratorExp, ast.While)):
        return function
    definition.decorator_list, definition.args.defaults = [], []
    _limit_iterations(definition)
    module = ast.Module([], [])
    module.body.append(_GeneratorRewriter(module, set()).visit(definition))
    namespace = {**function.__globals__, **inspect.getclosurevars(function).nonlocals}
    shadowed = {name: namespace[name] for name in [definition.name] if name in namespace}
    exec(compile(ast.fix_missing_locations(module), code.co_filename, "exec"), namespace)
    rewritten: FunctionType = namespace.pop(definition.name)
    rewritten.__defaults__ = function.__defaults__
    namespace.update(shadowed)
    return rewritten


def _find_definition(function: FunctionType) -> ast.FunctionDef | None:
    code = function.__code__
    linecache.checkcache(code.co_filename)
    for node in ast.walk(ast.parse("".join(linecache.getlines(code.co_filename)))):
        if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
            first_node: ast.expr | ast.stmt = (
                node.decorator_list[0] if node.decorator_list else node
            )
            if first_node.lineno == code.co_firstlineno:
                return node
    return None


def _has_node(tree: ast.AST, *node_types: type) -> bool:
    return any(isinstance(node, node_types) for node in ast.walk(tree))


def _limit_iterations(definition: ast.FunctionDef) -> None:
    for node in [*ast.walk(definition)]:
        if isinstance(node, ast.FunctionDef) and _has_node(node, ast.While):
            node.body[:0] = _parse_statements("_iterations = 0", node)
        elif isinstance(node, ast.While):
            text = f"_iterations += 1\nif _iterations > {MAX_ITERATIONS}: raise RuntimeError"
            node.body[:0] = _parse_statements(text, node)


def _parse_statements(text: str, location: ast.AST) -> list[ast.stmt]:
    module = ast.parse(text)
    for node in ast.walk(module):
        ast.copy_location(node, location)
    return module.body


class _GeneratorRewriter(ast.NodeTransformer):
    """Appends a function to `module` for each reduction, and makes other generators lists."""

    def __init__(self, module: ast.Module, local_names: set[str]) -> None:
        self.module, self.local_names = module, local_names

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        inner = _GeneratorRewriter(self.module, self.local_names | _list_bound_names(node))
        return inner.generic_visit(node)

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> Any:
        targets = set().union(*(_list_bound_names(loop.target) for loop in node.generators))
        comprehension = ast.copy_location(ast.ListComp(node.elt, node.generators), node)
        return _GeneratorRewriter(self.module, self.local_names | targets).generic_visit(
            comprehension
        )

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> Any:
        return self.visit_ListComp(node)

    def visit_Call(self, node: ast.Call) -> Any:
        match node:
            case ast.Call(ast.Name(name), [ast.GeneratorExp() as generator], []) if (
                name in REDUCTION_TEMPLATES
            ):
                return self._extract_reduction(name, generator)
        return self.generic_visit(node)

    def _extract_reduction(self, reduction: str, generator: ast.GeneratorExp) -> ast.expr:
        parameters = ", ".join(sorted(_list_free_names(generator) & self.local_names))
        name = f"_{reduction}_{len(self.module.body)}"
        before, inside, after = REDUCTION_TEMPLATES[reduction]
        headers = [
            header
            for loop in generator.generators
            for header in (
                f"for {ast.unparse(loop.target)} in ({ast.unparse(loop.iter)}):",
                *(f"if ({ast.unparse(condition)}):" for condition in loop.ifs),
            )
        ]
        inside = inside.replace("ELEMENT", f"({ast.unparse(generator.elt)})")
        loops = [" " * depth + line for depth, line in enumerate([*headers, inside])]
        text = "\n ".join([f"def {name}({parameters}):", before, *loops, after])
        definition, call = _parse_statements(f"{text}\n{name}({parameters})", generator)
        self.module.body.append(definition)
        _GeneratorRewriter(self.module, set()).visit(definition)
        return cast(ast.Expr, call).value


def _list_bound_names(node: ast.AST) -> set[str]:
    """Return the parameters and assigned names in `node`, outside its comprehensions."""
    match node:
        case ast.arg(name) | ast.Name(name, ast.Store()):
            return {name}
        case ast.GeneratorExp() | ast.ListComp():
            return set()
    return set().union(*map(_list_bound_names, ast.iter_child_nodes(node)))


def _list_free_names(node: ast.AST) -> set[str]:
    if isinstance(node, ast.Name):
        return {node.id}
    names = set().union(*map(_list_free_names, ast.iter_child_nodes(node)))
    if isinstance(node, ast.GeneratorExp | ast.ListComp):
        names.difference_update(*(_list_bound_names(loop.target) for loop in node.generators))
        names |= _list_free_names(node.generators[0].iter)
    return names
