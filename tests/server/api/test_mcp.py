import os
import sys

from mcp import Client, StdioServerParameters

from tests.generation.scripting import make_pipeline
from tests.library.helpers import open_library
from tests.models import SMALL
from tests.server.api.serving import LEASE


async def test_an_mcp_client_searches_and_asks_over_stdio(tmp_path):
    make_pipeline()  # so that the server finds it compiled
    with open_library(tmp_path) as library:
        library.collection().add_text(LEASE, "lease.txt")
    flags = [
        "--home",
        str(tmp_path),
        "--model",
        SMALL,
        "--reranker",
        "none",
        "--max-new-tokens",
        "12",
    ]
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "h2o_pipeline", "mcp", *flags], env=dict(os.environ)
    )
    async with Client(server) as client:
        assert {tool.name for tool in (await client.list_tools()).tools} == {"list_collections", "search", "ask"}
        assert (await client.call_tool("list_collections")).structured_content["data"][0]["documents"] == 1
        found = await client.call_tool("search", {"query": "rent"})
        assert found.structured_content["passages"][0]["text"] == LEASE
        answer = (await client.call_tool("ask", {"question": "Who is the landlord?"})).structured_content
        assert "Marta Quill" in answer["answer"] and answer["sentences"][0]["citations"][0]["document"] == "lease.txt"
        refused = await client.call_tool("ask", {"question": "Who?", "collection": "Nowhere"})
        assert refused.is_error and "no collection named Nowhere" in refused.content[0].text
