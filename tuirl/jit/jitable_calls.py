"""numba typing and lowering for calls to jitable functions and NamedTuple methods.

numba's overload API compiles a method three times and re-optimises it in each caller. A jitable
function is always inlined, so here it is lowered once and optimised only with its kernel.
"""

import inspect
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from numba.core import compiler, types
from numba.core.imputils import lower_builtin
from numba.core.registry import cpu_target
from numba.core.typing import templates

_method_templates: dict[Callable[..., Any], type] = {}
"""For each jitable function, the numba template that types a call to it as a method."""


@cache
def _compile_to_ir(function: Callable[..., Any], argument_types: tuple[Any, ...]) -> Any:
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.forceinline = True
    flags.nrt, flags.error_model = False, "numpy"
    typing_context, target_context = cpu_target.typing_context, cpu_target.target_context
    library = target_context.codegen().create_library(function.__qualname__)
    library._optimize_final_module = lambda: None
    library._finalize_final_module = partial(setattr, library, "_finalized", True)
    return compiler.compile_extra(
        typing_context, target_context, function, argument_types, None, flags, {}, library
    )


def _infer_signature(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    python_signature = inspect.signature(function)
    argument_types = templates.fold_arguments(
        python_signature,
        args,
        kwargs,
        lambda index, parameter, numba_type: types.unliteral(numba_type),
        lambda index, parameter, default: types.Omitted(default),
        lambda index, parameter, numba_types: types.StarArgTuple(numba_types),
    )
    return _compile_to_ir(function, tuple(argument_types)).signature.replace(pysig=python_signature)


def register_jitable(function: Callable[..., Any]) -> None:
    class FunctionCall(templates.AbstractTemplate):  # type: ignore[misc]
        key = staticmethod(function)

        def generic(self, args: Any, kwargs: Any) -> Any:
            return _infer_signature(function, args, kwargs)

    class MethodCall(FunctionCall):
        def generic(self, args: Any, kwargs: Any) -> Any:
            return _infer_signature(function, (self.this, *args), kwargs).as_method()

    def lower_call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        compile_result = _compile_to_ir(function, tuple(signature.args))
        if len(values) < len(signature.args):  # numba omits a receiver that is an empty tuple.
            values = [context.get_constant_undef(signature.args[0]), *values]
        context.add_linking_libs([compile_result.library])
        return context.call_internal(builder, compile_result.fndesc, signature, values)

    _method_templates[function] = MethodCall
    templates.infer_global(function, types.Function(FunctionCall))
    lower_builtin(function, types.VarArg(types.Any))(lower_call)


@templates.infer_getattr
class TupleMethodTemplate(templates.AttributeTemplate):  # type: ignore[misc]
    key = types.BaseTuple

    def generic_resolve(self, tuple_type: Any, name: str) -> Any:
        method = getattr(getattr(tuple_type, "instance_class", None), name, None)
        return (
            types.BoundFunction(_method_templates[method], tuple_type)
            if method in _method_templates
            else None
        )
