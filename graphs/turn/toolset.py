"""Which tools the model is offered, and which of its calls may run."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.config import get_config
from langgraph.prebuilt.tool_node import ToolCallRequest

from toolrail.graphs.outcomes import READ_RESULT, AsyncExecute, Execute, Result, failure
from toolrail.graphs.prompts import FIND_TOOLS, OPEN_DOMAIN
from toolrail.graphs.router import Router
from toolrail.graphs.router.router import MAX_TOOLS
from toolrail.graphs.state import RouterState, Turn, Update, folders_of, read_context
from toolrail.graphs.turn.history import questions
from toolrail.graphs.turn.more_tools import finder, needs_search, opener, search_result
from toolrail.graphs.turn.prefetch import plan_searches, searches_of
from toolrail.graphs.turn.usage import counting_tokens
from toolrail.models.metadata import metadata
from toolrail.tools.domain import Tools, always_open, as_domains, few_loose


class Toolset:
    """The tools of all domains, and the ways to more of them. It holds no conversation's state."""

    def __init__(self, tools: Tools, router: Router | None = None) -> None:
        domains = as_domains(tools)
        self._domains = {domain.name: domain for domain in domains}
        self._names = {domain.name: [tool.name for tool in domain.tools] for domain in domains}
        self._always = [domain.name for domain in always_open(domains)]
        self._loose = [domain.name for domain in few_loose(domains)]
        has_own = any(not domain.min_score for domain in domains)
        self._unlisted = {domain.name for domain in domains if domain.is_sample and has_own}
        self._router = router or Router(domains)
        self._opener = lru_cache(maxsize=256)(opener)
        self.tools = {OPEN_DOMAIN: self._opener(tuple(domains))}
        for domain in domains:
            for tool in domain.tools:
                if tool.name == READ_RESULT or self.tools.setdefault(tool.name, tool) != tool:
                    raise ValueError(
                        f"Two tools are named {tool.name!r}. Rename the one in {domain.name!r}."
                    )
        self._place = {name: place for place, name in enumerate(self.tools)}
        self._finder = ""  # its name, if there is one
        if needs_search(domains):
            self._finder = FIND_TOOLS
            while self._finder in self.tools:  # the user's own tool keeps its name
                self._finder += "_"
            self.tools[self._finder] = finder(self._finder)

    def route(self, state: RouterState, given_context: Any) -> Update:
        """Open the domains and tools that the question needs, and plan any search up front."""
        *history, question = questions(state.get("messages", []), required=True)
        context = read_context(given_context)
        allowed = self._allowed(context)
        pinned, picked = self._pinned(context, allowed), {}
        chosen = pinned or []
        tokens: dict[str, Any] = {}
        if pinned is None and allowed:
            with counting_tokens() as tokens:  # the router may ask a model
                route = self._router.route(question, history, allowed=allowed)
            chosen = route.domains
            picked = {
                domain: [name for name in names if name in self._names[domain]]
                for domain, names in route.tools.items()
                if domain not in self._always and not set(names).issuperset(self._names[domain])
            }
        always = [d for d in (self._always if pinned is None else self._loose) if d in allowed]
        opened = list(dict.fromkeys([*chosen, *always]))
        idle = [tool for name in allowed for tool in self._domains[name].idle()]
        turn = Turn(context=context, routed=opened, picked=picked, idle=idle, found={}, kept=[])
        last = state.get("turn", {})
        if pinned is None:  # a changed list of tools would cost the provider's prompt cache
            needed = self._open(opened, turn)
            earlier = [name for name in last.get("offered", []) if name not in needed]
            turn["kept"] = earlier[::-1][: max(0, self._router.max_tools - len(needed))]
        turn |= self._in_order(self._open(opened, turn), last.get("order", []))
        voters = dict.fromkeys([*chosen, *(d for d in always if d in self._loose)])
        turn["prefetch"] = plan_searches(state["messages"], [self._domains[d] for d in voters])
        return {"domains": opened, "turn": turn | {"tokens": dict(tokens)}}

    def offer(self, state: RouterState, tools: Sequence[Any]) -> list[Any]:
        """Of `tools`: those from elsewhere, those that are open, and a way to the rest."""
        ours = {t.name: t for t in tools if isinstance(t, BaseTool) and t.name in self.tools}
        offered = [t for t in tools if not (isinstance(t, BaseTool) and t.name in ours)]
        turn = state["turn"] | Turn(idle=self._still_idle(state))
        allowed = self._allowed(turn["context"])
        opened = [name for name in state["domains"] if name in allowed]
        names = self._in_order(self._open(opened, turn), turn.get("order", []))["offered"]
        offered += [ours[name] for name in names if name in ours]
        here = {*names, *turn.get("idle", ())}
        listed = [name for name in allowed if name not in self._unlisted]
        closed = tuple(self._domains[d] for d in listed if not here.issuperset(self._names[d]))
        if closed and self._searches(allowed):
            search = finder(self._finder, tuple(listed))
            return [*offered, search] if self._finder in ours else offered
        return [*offered, self._opener(closed)] if closed and OPEN_DOMAIN in ours else offered

    def requests_in(self, reply: Sequence[BaseMessage]) -> list[ToolCall]:
        """The calls with which a reply asks for more tools."""
        ways_to_more = (OPEN_DOMAIN, self._finder or OPEN_DOMAIN)
        calls = []
        for message in reply:
            if isinstance(message, AIMessage):
                calls += [call for call in message.tool_calls if call["name"] in ways_to_more]
        return calls

    def open_domains(self, state: RouterState, reply: Sequence[BaseMessage]) -> Update:
        """Open what a reply asks for, at once, so that its other calls can use those tools."""
        if not (calls := self.requests_in(reply)):
            return {}
        allowed = self._allowed(state["turn"]["context"])
        opened = [name for name in state["domains"] if name in allowed]
        picked, found = dict(state["turn"].get("picked", {})), {}
        turn = state["turn"] | Turn(picked=picked)
        for call in calls:
            domain, query = call["args"].get("name"), call["args"].get("query")
            if call["name"] == OPEN_DOMAIN and self._can_open(domain, allowed):
                opened = list(dict.fromkeys([*opened, str(domain)]))
                picked.pop(str(domain), None)
            elif call["name"] == self._finder and isinstance(query, str):
                have = [*self._open(opened, turn), *turn.get("idle", ())]
                with folders_of(state, None):
                    found[call["id"] or ""] = names = self._find(query, allowed, have)
                for name in names:
                    domain = self._domains_with(name, allowed)[0]
                    opened = list(dict.fromkeys([*opened, domain]))
                    picked[domain] = [*picked.get(domain, []), name]
        offered = self._in_order(self._open(opened, turn), turn.get("order", []))
        return {"domains": opened, "turn": {"picked": picked, "found": found, **offered}}

    def call(self, request: ToolCallRequest, run: Execute) -> Result:
        """Hiding a tool is not enough: it would still run when the model names it."""
        with folders_of(request.state, request.runtime.context):
            return self._own_answer(request) or self._amended(request, run(request))

    async def acall(self, request: ToolCallRequest, run: AsyncExecute) -> Result:
        with folders_of(request.state, request.runtime.context):
            return self._own_answer(request) or self._amended(request, await run(request))

    def _still_idle(self, state: RouterState) -> list[str]:
        """The idle tools, less those to which another tool's result has since given work."""
        woken: set[str] = set()
        for message in state["messages"]:
            if isinstance(message, ToolMessage) and message.status != "error":
                tool = self.tools.get(message.name or "")
                marks = tool.metadata if tool else None
                woken.update((marks or {}).get("gives_work_to", ()))
        return [name for name in state["turn"].get("idle", ()) if name not in woken]

    def _own_answer(self, request: ToolCallRequest) -> ToolMessage | None:
        """A refusal, or what a search for tools has found. None lets the call run."""
        call, name = request.tool_call, request.tool_call["name"]
        if name not in self.tools:
            return None
        # A resume can narrow the limits that the turn began with.
        turn, now = request.state["turn"], self._allowed(read_context(request.runtime.context))
        allowed = [d for d in self._allowed(turn["context"]) if d in now]
        if name == self._finder:
            if (found := turn.get("found", {}).get(call["id"])) is None:
                return failure(call, "invalid", "Give `query`: a few words for what you need.")
            found = [tool for tool in found if self._domains_with(tool, allowed)]
            result = ToolMessage(search_result(found), name=name, tool_call_id=call["id"])
            metadata(result)["found_tools"] = found
            return result
        if name == OPEN_DOMAIN:
            return self._no_such_domain(call, allowed)
        domains = self._domains_with(name, allowed)
        opened = [d for d in request.state["domains"] if d in allowed]
        if domains and name in self._open(opened, turn | Turn(idle=[])):
            return None
        if not domains:
            return self._no_such_tool(request)
        advice = f'{OPEN_DOMAIN}(name="{domains[0]}")'
        if self._searches(allowed):
            advice = f'{self._finder}(query="{name}")'
        return failure(call, "not_allowed", f"{name} is closed. First call {advice}.")

    def _no_such_domain(self, call: ToolCall, allowed: list[str]) -> ToolMessage | None:
        if self._can_open(call["args"].get("name"), allowed):
            return None
        status = "not_allowed" if "name" in call["args"] else "invalid"
        if self._searches(allowed):
            return failure(call, status, f"That cannot be opened. Call {self._finder} instead.")
        return failure(call, status, f"There is no such domain. Domains: {', '.join(allowed)}.")

    def _amended(self, request: ToolCallRequest, result: Result) -> Result:
        if not isinstance(result, ToolMessage):
            return result
        if not request.tool and result.status == "error":
            # LangGraph answers an unknown name with all the others, forbidden ones included.
            return self._no_such_tool(request)
        call = request.tool_call
        opened = self._domains[call["args"]["name"]] if call["name"] == OPEN_DOMAIN else None
        if opened and (searches := searches_of(opened)):
            # A small model takes opening the documents for reading them, and answers from memory.
            metadata(result)["must_call"] = searches
        return result

    def _no_such_tool(self, request: ToolCallRequest) -> ToolMessage:
        call, choices = request.tool_call, ", ".join(request.state["turn"]["offered"]) or "none"
        return failure(
            call, "not_allowed", f"There is no tool {call['name']!r}. Open tools: {choices}."
        )

    def _pinned(self, context: dict[str, Any], allowed: list[str]) -> list[str] | None:
        pinned: list[str] | None = context.get("pinned_domains")
        named = [*context.get("allowed_domains", []), *(pinned or [])]
        unknown = [name for name in named if name not in allowed]
        if not unknown:
            return pinned
        # Inside another graph the context is that graph's, and may name its other domains.
        if "|" not in get_config()["configurable"]["checkpoint_ns"]:
            known = ", ".join(allowed or self._domains)
            raise ValueError(f"This run may use no domain {unknown[0]!r}. Choose from: {known}.")
        return [name for name in pinned or [] if name in allowed] or None

    def _find(self, query: str, allowed: list[str], have: list[str]) -> list[str]:
        """The tool of that very name, or else the best matches that are not open yet."""
        name = re.sub(r"^\W+|\W+$", "", query)
        if name not in have and self._domains_with(name, allowed):
            return [name]
        names = self._router.search(query, allowed=allowed, skip=have)
        return [name for name in names if self._domains_with(name, allowed)]

    def _allowed(self, context: dict[str, Any]) -> list[str]:
        asked = context.get("allowed_domains")
        return [name for name in self._domains if asked is None or name in asked]

    def _searches(self, allowed: list[str]) -> bool:
        return bool(self._finder) and needs_search([self._domains[name] for name in allowed])

    def _can_open(self, domain: object, allowed: list[str]) -> bool:
        return domain in allowed and len(self._names[str(domain)]) <= MAX_TOOLS

    def _domains_with(self, tool: str, allowed: list[str]) -> list[str]:
        return [domain for domain in allowed if tool in self._names[domain]]

    def _open(self, domains: Sequence[str], turn: Turn) -> set[str]:
        """The tools of these domains, their companions and those kept from the last turn."""
        names: set[str] = set()
        others = set(turn.get("kept", ()))
        for domain in domains:
            names.update(turn.get("picked", {}).get(domain, self._names[domain]))
            others.update(self._domains[domain].companions)
        if others:
            for domain in self._allowed(turn["context"]):
                names |= others.intersection(self._names[domain])
        return names.difference(turn.get("idle", ())).intersection(self._place)

    def _in_order(self, names: set[str], order: list[str]) -> Turn:
        """A tool keeps its place for the whole thread, since prompts are cached from the start."""
        order = [*order, *sorted(names.difference(order), key=self._place.__getitem__)]
        return Turn(offered=[name for name in order if name in names], order=order)
