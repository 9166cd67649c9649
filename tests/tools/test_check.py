import pytest
from langchain_core.tools import StructuredTool, tool

from toolrail.graphs.router.evaluation import confused_pairs
from toolrail.tools import Domain, builtin_domains, calculator
from toolrail.tools.check import check_domains


def make(name="find_order", description="Look up an order's delivery status."):
    return StructuredTool.from_function(lambda: "", name=name, description=description)


def shop(*tools, name="shop", description="Orders and refunds.", examples=("Where is order 7?",)):
    return Domain(name, description, tools or [make()], examples)


def kinds(*domains):
    return [finding.kind for finding in check_domains(domains)]


def test_the_built_in_domains_pass():
    domains = builtin_domains()
    assert check_domains(domains, confused_pairs(domains)) == []


@pytest.mark.parametrize(
    "description",
    [
        "Find order.",
        "Finds the orders",
        "A tool.",
        "TODO",
        "Does stuff with the data when needed.",
        "A useful helper function that handles various things.",
        "查询",
        "这是一个用于处理各种数据的工具。",
        "Find order.\n\nArgs:\n    number: The number on the receipt.",
    ],
)
def test_vague_descriptions(description):
    assert kinds(shop(make(description=description))) == ["vague_description"]


@pytest.mark.parametrize(
    "description", ["Find an order by its receipt number.", "按订单号查询物流状态。"]
)
def test_short_and_clear_is_enough(description):
    assert kinds(shop(make(description=description))) == []


def test_missing_descriptions_and_examples():
    def bare():
        pass

    found = check_domains([shop(bare, description=" ", examples=())])
    assert [(finding.subject, finding.kind) for finding in found] == [
        ("shop", "missing_description"),
        ("bare", "missing_description"),
        ("bare", "no_example"),
    ]


def test_an_example_may_stand_in_the_tool():
    described = make(description="Track a parcel. Example: where is order 7?")
    assert kinds(shop(calculator, described, examples=())) == []


def test_undescribed_arguments():
    @tool
    def refund(order: str, reason: str):
        """Pay back the price of an order.

        Args:
            order: The number on the receipt.
        """

    (finding,) = check_domains([shop(refund)])
    assert finding.kind == "undescribed_argument" and "'reason'" in finding.message


def test_an_argument_with_no_json_form():
    class Connection:
        pass

    def query(connection: Connection):
        """Count the rows of the sales table."""

    assert kinds(shop(query)) == ["invalid_schema"]


def test_a_large_domain():
    tools = [make(f"report_{n}", f"Print sales report number {n}.") for n in range(13)]
    assert kinds(shop(*tools[:12])) == []
    assert kinds(shop(*tools)) == ["large_domain"]


def test_names():
    other = "Cancel a parcel's delivery."
    assert kinds(shop(), shop(make(description=other), name="post")) == ["name_clash"]
    assert kinds(shop(make(), make("findOrder", other))) == ["name_clash"]
    assert kinds(shop(), shop(calculator)) == ["name_clash"]
    assert kinds(shop(make("open_domain"))) == ["name_clash"]
    assert kinds(shop(make("查订单"))) == ["invalid_name"]
    assert kinds(shop(make(), make("track"))) == ["same_description"]
    assert kinds(shop(calculator), shop(calculator, name="sums")) == []
