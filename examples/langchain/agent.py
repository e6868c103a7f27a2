"""A browsing agent with LangChain. It needs `wasmwright` on PATH, and the provider's key.

Usage: pip install "langchain[mcp,openai]"
       python agent.py openai:MODEL "Open example.com and tell me its heading"
"""

import asyncio
import sys

from langchain.agents import create_agent
from langchain.mcp import MCPAdapter


async def main(model, task):
    # The browser lasts as long as this block, so each call finds the page as the last one left it.
    async with MCPAdapter({"mcpServers": {"wasmwright": {"command": "wasmwright"}}}) as browser:
        agent = create_agent(model, await browser.list_tools())
        result = await agent.ainvoke({"messages": [{"role": "user", "content": task}]})
    print(result["messages"][-1].text)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
