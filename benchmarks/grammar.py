"""What the guided driver's grammar costs the embedded model: python benchmarks/grammar.py

The same prompt is answered with the schema of a choice and without, in turn.
"""

import time
from statistics import median
from typing import Any

from langchain_core.messages import HumanMessage
from langchain_core.utils.function_calling import convert_to_openai_tool

from toolrail.models import chat_model
from toolrail.models.driver import guided_prompts
from toolrail.models.driver.guided_schema import NO_TOOL, choice, read_offer
from toolrail.models.driver.guided_turn import read_turn
from toolrail.tools import builtin_domains

TOKENS = 30


def main() -> None:
    model = chat_model(driver="native")
    tools = []
    for domain in builtin_domains():
        for tool in domain.tools:
            tools.append(read_offer(convert_to_openai_tool(tool)["function"], tool.metadata or {}))
    turn = read_turn([HumanMessage("What do 14 desks cost at 385 each?")])
    prompt = guided_prompts.for_choice(turn, tools, [], "Next tool:")
    ways: dict[str, Any] = {
        "without": {},
        "with": {"response_format": choice(tools, [NO_TOOL])},
    }
    model.invoke(prompt, max_tokens=1)  # so that reading the prompt is not timed
    times: dict[str, list[float]] = {way: [] for way in ways}
    for way, options in [*ways.items()] * 3:
        started = time.perf_counter()
        chunks = list(model.stream(prompt, max_tokens=TOKENS, **options))
        tokens = sum(c.usage_metadata["output_tokens"] for c in chunks if c.usage_metadata)
        times[way].append((time.perf_counter() - started) / tokens)
    for way, seconds in times.items():
        print(f"{way} the grammar: {median(seconds) * 1000:.0f} ms a token, for {len(tools)} tools")


if __name__ == "__main__":
    main()
