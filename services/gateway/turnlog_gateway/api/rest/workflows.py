"""The workflows on offer."""

from fastapi import APIRouter

from turnlog.views import WorkflowView
from turnlog_gateway.http.dependencies import CallersService

router = APIRouter(prefix="/api", tags=["workflows"])


@router.get("/workflows")
async def get_workflows(service: CallersService) -> list[WorkflowView]:
    """The workflows that the caller may use."""
    return service.workflows.views()
