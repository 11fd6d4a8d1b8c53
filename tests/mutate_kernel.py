"""Weaken the kernel one condition at a time, and list the changes that test_kernel.py does not notice.

Run it as `python tests/mutate_kernel.py`. It exits with 1 if any survive.
"""

import ast
import multiprocessing
import os
import sys
from importlib import import_module
from pathlib import Path

import pytest

TESTS = Path(__file__).parent
KERNEL = ["steps", "rules", "positivity", "probability", "algebra", "counterfactual", "kernel"]
GUARDS = ("require", "_require", "note_division")


def is_about_types(node):
    text = ast.unparse(node)
    return text.startswith(("isinstance(", "type(")) or (text.startswith("not isinstance(") and " " not in text[4:])


def refuses(statement):
    return isinstance(statement, ast.Raise) or ast.unparse(statement) == "return False"


def weakened(condition, towards):
    """Each way to make a condition come out as `towards` more often, by ignoring one of its parts."""
    if isinstance(condition, ast.UnaryOp) and isinstance(condition.op, ast.Not):
        yield from weakened(condition.operand, not towards)
    elif isinstance(condition, ast.BoolOp):
        for part in condition.values:
            yield from weakened(part, towards)
    elif not is_about_types(condition):
        yield condition, ast.Constant(towards)


def mutations(module):
    """Pairs of a node and its replacement, in the functions that take a site, a step or a rule."""
    for function in ast.walk(module):
        if isinstance(function, ast.FunctionDef) and {"site", "step", "steps", "which", "a", "claim", "self"} & {
            argument.arg for argument in function.args.args
        }:
            accepts = ast.unparse(function.returns) == "bool"
            for node in ast.walk(function):
                if isinstance(node, ast.If) and refuses(node.body[0]):
                    yield from weakened(node.test, accepts and function.name == "note_division")
                elif isinstance(node, ast.If) and (function.name in ("_splits", "replay", "check") and node.test):
                    yield from weakened(node.test, True) if isinstance(node.test, ast.BoolOp | ast.Compare) else ()
                elif isinstance(node, ast.Assign) and isinstance(node.value, ast.BoolOp | ast.Compare):
                    yield from weakened(node.value, True) if function.name != "check" else ()
                elif isinstance(node, ast.Return) and accepts and not isinstance(node.value, ast.Constant):
                    yield from weakened(node.value, True)
                elif isinstance(node, ast.Expr) and ast.unparse(node).removeprefix("site.").startswith(GUARDS):
                    yield node.value, ast.Constant(None)
                elif (
                    isinstance(node, ast.BinOp)
                    and function.name in ("cuts", "do_calculus")
                    and "~" in ast.unparse(node.right)
                ):
                    yield node, node.left


class Replacer(ast.NodeTransformer):
    def __init__(self, old, new):
        self.old, self.new = old, new

    def visit(self, node):
        return self.new if node is self.old else self.generic_visit(node)


def survives(name, number):
    """In a fresh process: load the kernel with one mutation, and run its tests."""
    for current in KERNEL:
        module = import_module(f"docalc.calculus.{current}")
        tree = ast.parse(Path(module.__file__).read_text("utf-8"))
        if current == name:
            old, new = list(mutations(tree))[number]
            mutant = ast.fix_missing_locations(Replacer(old, new).visit(tree))
            exec(compile(mutant, module.__file__, "exec"), vars(module))
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return (
        pytest.main(["-xq", "-p", "no:cacheprovider", "--tb=no", "--assert=plain", str(TESTS / "test_kernel.py")]) == 0
    )


def main():
    folder = TESTS.parent / "docalc" / "calculus"
    every = [
        (name, number, old)
        for name in KERNEL
        for number, (old, _) in enumerate(mutations(ast.parse((folder / f"{name}.py").read_text("utf-8"))))
    ]
    with multiprocessing.Pool(maxtasksperchild=1) as pool:
        outcomes = pool.starmap(survives, [mutant[:2] for mutant in every], chunksize=1)
    survivors = [mutant for mutant, survived in zip(every, outcomes, strict=True) if survived]
    for name, _, old in survivors:
        print(f"survived: {name}.py:{old.lineno}: {ast.unparse(old)}")
    print(f"{len(every) - len(survivors)} of {len(every)} weakened kernels were caught")
    return bool(survivors)


if __name__ == "__main__":
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    sys.exit(main())
