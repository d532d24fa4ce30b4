"""A tool is a typed function, sync or async. The model reads its docstring and its parameters."""

from typing import Annotated

from turnlog.tool import ToolError

ORDERS = {
    1001: {"item": "A field guide to mosses", "status": "shipped"},
    1002: {"item": "Bread at home", "status": "being packed"},
}


def find_order(number: Annotated[int, "The order number, such as 1001."]) -> dict[str, str]:
    """Look up an order's item and status."""
    if number not in ORDERS:
        raise ToolError(f"There is no order {number}.")
    return ORDERS[number]
