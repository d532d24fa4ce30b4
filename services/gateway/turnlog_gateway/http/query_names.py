"""A filter that is mistyped, or given twice, must not give another list than was meant."""

from fastapi import Request, params
from fastapi.dependencies.utils import get_flat_params

from turnlog.domain.errors import Invalid


def check_query_names(request: Request) -> None:
    fields = get_flat_params(request.scope["route"].dependant)
    known = [field.alias for field in fields if isinstance(field.field_info, params.Query)]
    for name in request.query_params:
        if name not in known:
            others = f"There are: {', '.join(known)}." if known else "This route takes none."
            raise Invalid("request.invalid", f"There is no query parameter {name[:100]!r}. {others}")
        if len(request.query_params.getlist(name)) > 1:
            raise Invalid("request.invalid", f"The query parameter {name!r} takes one value.")
