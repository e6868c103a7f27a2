"""Runs the LangChain example with a model that calls the tool with each snippet in its task, and then answers with
the results as a model would be sent them."""

import asyncio
import json
import runpy
import sys

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult


class ScriptedModel(BaseChatModel):
    tool: str = ""

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **_):
        return ScriptedModel(tool=tools[0].name)

    def _generate(self, messages, *_, **__):
        snippets = json.loads(messages[0].text)
        results = [message.content for message in messages if message.type == "tool"]
        step = len(results)
        if step < len(snippets):
            reply = AIMessage("", tool_calls=[{"id": str(step), "name": self.tool, "args": {"code": snippets[step]}}])
        else:
            reply = AIMessage(json.dumps(results))
        return ChatResult(generations=[ChatGeneration(message=reply)])


example, task = sys.argv[1:]
asyncio.run(runpy.run_path(example)["main"](ScriptedModel(), task))
