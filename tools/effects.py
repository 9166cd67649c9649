"""Whether a tool is known only to read. Any other tool may change something."""

import re
from functools import lru_cache
from typing import Any

from langchain_core.tools import BaseTool

READS: dict[str, Any] = {"read_only": True, "idempotent": True}  # a tool's metadata

_BETWEEN_WORDS = re.compile(r"[_-]+|(?<=[a-z])(?=[A-Z])")  # of snake_case and camelCase
_READING = re.compile(
    r"(find|look ?up|search|list|count|show|read|get|return|fetch|retrieve|query|describe|tell"
    r"|calculate|compute|track|check(?![ -](in|out|off)\b))s?\b(?! (out|rid)\b)"
    r"|((按|根据|通过)[^，。,]{1,12}?)?(查询|查找|查看|检索|搜索|列出|统计|计算|读取|获取)"
)
_ACTING_VERBS = """
    add apply approve archive assign block book buy cancel change charge claim clear close confirm
    create deactivate delete disable drop edit enable end generate grant insert issue kill lock log
    make mark merge move notify open order pay place post print publish redeem refund register
    reject release remove renew reserve reset restart revoke run save schedule send set settle ship
    sign start stop submit suspend transfer unlock update upgrade void waive write
"""
_ACTING = "|".join(_ACTING_VERBS.split())
_ACTING_IN_CHINESE = "取消|删|退|改|更新|创建|新建|添加|发送|发放|提交|支付|扣|预[订定约]|重置|作废"
# "Find the order and cancel it", "Look up the guest. Sends a new key."
_SECOND_DEED = re.compile(
    rf"(\b(and|or|then|to|also|will)|[.;,]) ({_ACTING})s? (it|them|the|an?|its|their|one|all|any)\b"
    r"|\b(and|then) \w+ (it|them)\b|\bthen\b"
    rf"|并|然后|同时|随即|[后即就再，。；]\w{{0,4}}({_ACTING_IN_CHINESE})"
)
_NAMED_AS_DEED = re.compile(
    rf"(get |do )?({_ACTING})\b|check ?(in|out)\b|.* (and|or|then) |.*({_ACTING_IN_CHINESE})"
)
# `order_status` and `refund_policy` begin with a noun that only looks like a verb.
_NAMED_AS_FACT = re.compile(r".* (status|info|details?|history|policy|balance|rates?|quote|list)")


def only_reads(tool: BaseTool) -> bool:
    """Whether the tool's metadata says `read_only`, or else its own words plainly do.

    Its description must begin with a verb of reading, such as "Find" or 查询, and neither that nor
    its name may tell of another deed. Whatever is unclear counts as changing something.
    """
    marks = tool.metadata or {}
    if "read_only" in marks:
        return bool(marks["read_only"])
    return not marks.get("needs_approval") and _says_it_reads(tool.name, tool.description)


@lru_cache(maxsize=4096)
def _says_it_reads(name: str, description: str) -> bool:
    """Whether the description starts with a verb of reading, and neither it nor the name acts."""
    name = _BETWEEN_WORDS.sub(" ", name).lower()
    description = " ".join(description.lower().split())
    if not _READING.match(description) or _SECOND_DEED.search(description):
        return False
    return not _NAMED_AS_DEED.match(name) or bool(_NAMED_AS_FACT.fullmatch(name))
