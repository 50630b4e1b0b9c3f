"""How a tool answers: short text, the same facts as data, and progress while it works."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastmcp import Context
from mcp.types import TextContent

from lantern.engine.jobs import Report
from lantern.protocol import Record

try:
    from fastmcp.tools import ToolResult
except ImportError:  # FastMCP 2
    from fastmcp.tools.tool import ToolResult  # type: ignore[import-not-found,no-redef]

__all__ = ["READS", "REPLACES", "WRITES", "ToolResult", "answer", "reporting", "with_notices"]

READS = {"readOnlyHint": True, "openWorldHint": False}
WRITES = {"readOnlyHint": False, "destructiveHint": False, "openWorldHint": False}
REPLACES = {"readOnlyHint": False, "destructiveHint": True, "openWorldHint": False}


def answer(text: str, record: Record) -> ToolResult:
    return ToolResult(content=text, structured_content=record.model_dump(mode="json"))


def with_notices(result: ToolResult, notices: list[str]) -> ToolResult:
    """Add each notice as a separate text block, so that the tool's own text is unchanged."""
    result.content = [*result.content, *(TextContent(type="text", text=line) for line in notices)]
    facts = result.structured_content
    if notices and facts is not None:
        result.structured_content = {**facts, "notices": [*facts.get("notices", ()), *notices]}
    return result


@asynccontextmanager
async def reporting(context: Context) -> AsyncIterator[Report]:
    """A function that any thread may call to tell the client how far a job has got."""
    loop = asyncio.get_running_loop()
    updates: asyncio.Queue[tuple[float, str]] = asyncio.Queue()

    def report(fraction: float, message: str) -> None:
        loop.call_soon_threadsafe(updates.put_nowait, (fraction, message))

    async def relay() -> None:
        while True:
            fraction, message = await updates.get()
            await context.report_progress(fraction, 1.0, message)

    relaying = asyncio.create_task(relay())
    try:
        yield report
    finally:
        relaying.cancel()
