"""A company's folder for `toolrail serve`, and its people as a sign-in proxy names them."""

import json

from chat_server import Reply, call
from processes import wait_for
from web import Visitor

SALARY = "482001739"  # so long that no random id holds it by chance
CONFIG = """
docs = ["public", "hr"]
tools = ["tools.py"]
only = ["knowledge", "shop", "payroll", "calculator"]
title = "Acme <Help>"

[sign_in]
user_header = "X-Forwarded-User"
groups_header = "X-Forwarded-Groups"

[groups.everyone]
folders = ["public"]

[groups.hr]
members = ["hana"]
folders = ["hr"]
domains = ["payroll"]

[groups.managers]
members = ["mia", "max"]
approves = ["refund"]
"""
TOOLS = '''
import pathlib
from langchain.tools import ToolRuntime, tool
from toolrail.tools import Domain

@tool
def refund(amount: float, runtime: ToolRuntime) -> str:
    """Refund an order."""
    with pathlib.Path(__file__).with_name("paid.txt").open("a") as file:
        file.write(f"{runtime.state['user']} {amount:g}\\n")
    return f"Refunded {amount:g}."

@tool
def payslip(name: str) -> str:
    """Find a MARKER payslip."""
    return "MARKER"

shop = Domain("shop", "Refund orders.", [refund])
payroll = Domain("payroll", "MARKER pay.", [payslip], examples=["Show my MARKER payslip"])
'''


class Company:
    """`marker` stands in everything that only HR may see, and nowhere else."""

    def __init__(self, folder, marker="zebra"):
        self.folder, self.config = folder, folder / "toolrail.toml"
        files = {
            "toolrail.toml": CONFIG,
            "tools.py": TOOLS,
            "paid.txt": "",
            "public/travel.md": "# Hotels\n\nThe hotel limit is 650 a night. Ask HR about salary.",
            "public/page.html": "<h1>Canteen</h1><p>Soup.</p><script>alert(1)</script>",
            "public/staff.csv": "name,salary\nAnn,1\nBo,2\n",
            "hr/pay.md": f"# MARKER bands\n\nThe salary limit is {SALARY} MARKER, hotel or not.",
            "hr/staff.csv": f"name,salary\nMARKER,{SALARY}\nBo MARKER,51000\n",
            "hr/MARKER/MARKER-list.csv": f"MARKER_name,salary\nAnn,{SALARY}\nBo,51000\n",
            "hr/MARKER-broken.pdf": "no PDF",
        }
        for name, text in files.items():
            path = folder / name.replace("MARKER", marker)
            path.parent.mkdir(exist_ok=True)
            path.write_text(text.replace("MARKER", marker))

    @property
    def paid(self):
        return (self.folder / "paid.txt").read_text().splitlines()


def person(url, name, groups=""):
    return Visitor(url, headers={"X-Forwarded-User": name, "X-Forwarded-Groups": groups})


def decide(approver, item, kind="approve", **more):
    decision = {"id": item["card"]["id"], "type": kind, **more}
    return approver.post(f"inbox/{item['thread']}", json=decision)


def ended(asker):
    wait_for(lambda: not asker.read()[-1]["running"])
    return asker.read()[-1]


def obey(request):
    """A model that makes the calls that a question lists as JSON, one after another."""
    messages = request["messages"]
    at = max(at for at, message in enumerate(messages) if message["role"] == "user")
    question, results = messages[at]["content"], [m for m in messages[at:] if m["role"] == "tool"]
    wanted = list(json.loads(question).items()) if question.startswith("{") else []
    made = sum(not result["tool_call_id"].isalnum() for result in results)  # not up front
    if made < len(wanted):
        return Reply(calls=[call(wanted[made][0], **wanted[made][1])])
    return "\n\n".join(["Done.", *(result["content"] for result in results)])
