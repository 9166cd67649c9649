"""Every decision of the agent. The two graphs only wire these methods together."""

from collections.abc import Sequence
from functools import lru_cache, partial

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage

from toolrail.graphs import prompts
from toolrail.graphs.account import close_turn, last_round
from toolrail.graphs.deadline import in_thread
from toolrail.graphs.guard import Guard
from toolrail.graphs.history import fit, questions
from toolrail.graphs.limits import Limits, fitted
from toolrail.graphs.recovery import start_turn
from toolrail.graphs.repeats import fingerprint, repeated
from toolrail.graphs.replies import as_answer, calls_of, with_calls
from toolrail.graphs.request import AsyncSender, Model, Request, Sender, aconsult, consult
from toolrail.graphs.results import Pager, failure
from toolrail.graphs.router import Router
from toolrail.graphs.runlog import RunLog
from toolrail.graphs.state import Context, State, Update, context_of
from toolrail.graphs.toolset import OPEN_DOMAIN, Toolset
from toolrail.models import with_driver
from toolrail.tools.domain import Domain

_REPEATED = "Not run: you have just made this call. Use its result, try something else, or answer."


class Policy:
    """Holds no conversation's state, so one object serves any number of them at once."""

    def __init__(
        self,
        model: BaseChatModel,
        domains: Sequence[Domain],
        system_prompt: str | None,
        limits: Limits | None,
        router: Router | None,
        run_log: RunLog | None,
    ) -> None:
        self._model = model
        self._system = SystemMessage(system_prompt or prompts.AGENT)
        self._limits = fitted(limits, model)
        self._run_log = run_log
        pager = Pager(self._limits.result_tokens)
        self.toolset = Toolset(domains, pager.reader())
        self.guard = Guard(self.toolset, pager, self._limits)
        self._router = router or Router(domains)
        self._bound = lru_cache(maxsize=256)(self._bind)

    def route(self, state: State) -> Update:
        """Begin a turn: open the domains that the question needs."""
        update = start_turn(state, self._limits)
        context = Context(**update["turn"]["context"])
        allowed = self._allowed(context)
        for name in [*(context.allowed_domains or []), *(context.pinned_domains or [])]:
            if name not in allowed:
                known = ", ".join(allowed or self.toolset.domains)
                raise ValueError(f"This run may use no domain {name!r}. Choose from: {known}.")
        opened = context.pinned_domains or []
        if allowed and context.pinned_domains is None:
            *history, question = questions(state["messages"])[-self._limits.history_turns :]
            opened = self._router.route(question, history, allowed=allowed).domains
        update["domains"] = update["turn"]["routed"] = list(dict.fromkeys(opened))
        update["turn"]["offered"] = self.toolset.names(opened)
        return update

    async def aroute(self, state: State) -> Update:
        return await in_thread(self.route, state)  # it may read documents and checkpoints

    def think(self, state: State, send: Sender = Request.send) -> Update:
        """Ask the model for its next move. The turn is over when `stop_reason` is set."""
        return consult(state, self._prepare(state), self._run_log, send)

    async def athink(self, state: State, send: AsyncSender = Request.asend) -> Update:
        return await aconsult(state, self._prepare(state), self._run_log, send)

    def _prepare(self, state: State) -> Request | Update:
        """What the model sees: the history that fits, and the tools of the open domains."""
        if self._returns_direct(state):
            return close_turn(state, None, "return_direct")
        context = context_of(state)
        limits = context.narrow(self._limits)
        history = fit(state["messages"], limits.history_tokens, limits.history_turns)
        messages: list[AnyMessage] = [self._system, *history]
        if fuse := _blown_fuse(state, limits):
            messages.append(HumanMessage(prompts.WRAP_UP, name="toolrail"))
            finish = partial(self._finish, state, fuse=fuse)
            return Request(self._bound(context.driver), messages, limits.model_timeout, finish)
        opened = self._opened(state)
        closed = [name for name in self._allowed(context) if name not in opened]
        paging = any("stored" in message.response_metadata for message in history)
        model = self._bound(context.driver, tuple(opened), tuple(closed), paging)
        return Request(model, messages, limits.model_timeout, partial(self._review, state))

    def _review(self, state: State, reply: AIMessage) -> Update:
        """Take a reply as the answer, or pass its calls on. A refused call is answered at once."""
        if not (calls := calls_of(reply)):
            return self._finish(state, reply)
        opened, allowed = self._opened(state), self._allowed(context_of(state))
        checked = []
        for call, fault in calls:
            objection = fault or self.toolset.objection(call, opened, allowed)
            checked.append((call, objection))
            if not objection and call["name"] == OPEN_DOMAIN:
                opened = list(dict.fromkeys([*opened, call["args"]["name"]]))

        turn = state["turn"].copy()
        turn["offered"] = self.toolset.names(opened)
        turn["rounds"] = [
            *turn["rounds"],
            [fingerprint(c["name"], c["args"], o) for c, o in checked],
        ]
        refusals = []
        for (call, objection), repeat in zip(checked, repeated(turn["rounds"]), strict=True):
            if repeat and not self.toolset.setting(call["name"], "polling"):
                refusals.append(failure(call, "repeated", objection[1] if objection else _REPEATED))
                turn["repeats"] = state["turn"]["repeats"] + 1
            elif objection:
                refusals.append(failure(call, *objection))
        messages = [with_calls(reply, [call for call, _ in calls]), *refusals]
        return {"messages": messages, "domains": opened, "turn": turn}

    def _finish(self, state: State, reply: AIMessage, fuse: str | None = None) -> Update:
        return close_turn(state, *as_answer(reply, fuse), seen=self._system.text)

    def _returns_direct(self, state: State) -> bool:
        """A `return_direct` tool ends the turn, unless it failed: then the model gets to react."""
        results = last_round(state["messages"]) if state["turn"]["rounds"] else []
        return bool(results) and all(
            result.status != "error" and result.name in self.toolset.direct for result in results
        )

    def _allowed(self, context: Context) -> list[str]:
        asked = context.allowed_domains
        return [name for name in self.toolset.domains if asked is None or name in asked]

    def _opened(self, state: State) -> list[str]:
        # A paused turn may be resumed by a process that has fewer domains.
        return [name for name in state["domains"] if name in self.toolset.domains]

    def _bind(
        self,
        driver: str | None,
        opened: Sequence[str] = (),
        closed: Sequence[str] = (),
        paging: bool = False,
    ) -> Model:
        model = with_driver(self._model, driver) if driver else self._model
        schemas = self.toolset.offer(opened, closed, paging)
        return model.bind_tools(schemas) if schemas else model


def _blown_fuse(state: State, limits: Limits) -> str | None:
    if state["turn"]["repeats"] >= limits.max_repeats:
        return "repeated_calls"
    return "max_steps" if len(state["turn"]["rounds"]) >= limits.max_steps else None
