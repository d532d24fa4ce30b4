"""Refuses a template that nests too deeply, by fixed limits: where Python's stack ends depends on the caller."""

from jinja2 import TemplateSyntaxError, nodes

from turnlog.workflow.templates import environment

MAX_BRACKETS = 20
MAX_LEVELS = 80
"""Of tags and operations together. Each term of `a or b or c` is one."""
MAX_LOOPS = 15
"""Python compiles at most 20 blocks inside each other."""
_CONDITION, _TEMPLATE = "variable", None


class TooDeep(TemplateSyntaxError):
    pass


def check_brackets(source: str, is_condition: bool) -> None:
    """Before parsing, which recurses for each one."""
    depth = 0
    for line, kind, text in environment.lexer.tokeniter(source, None, state=_CONDITION if is_condition else _TEMPLATE):
        if kind == "operator":
            depth += (text in "([{") - (text in ")]}")
        if depth > MAX_BRACKETS:
            raise TooDeep(f"more than {MAX_BRACKETS} brackets", line)


def check_levels(tree: nodes.Template) -> None:
    unseen: list[tuple[nodes.Node, int, int]] = [(tree, 0, 0)]
    while unseen:
        node, levels, loops = unseen.pop()
        loops += isinstance(node, nodes.For)
        if loops > MAX_LOOPS:
            raise TooDeep(f"more than {MAX_LOOPS} loops", node.lineno)
        if levels > MAX_LEVELS:
            raise TooDeep(f"more than {MAX_LEVELS} tags and operations", node.lineno or 1)
        unseen += [(child, levels + 1, loops) for child in node.iter_child_nodes()]
