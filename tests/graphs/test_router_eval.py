from langchain_core.tools import StructuredTool

from toolrail.graphs.router.evaluation import confused_pairs
from toolrail.tools import Domain, builtin_domains

PARCELS = ["Where is my parcel?", "Has my parcel shipped?", "When does my parcel arrive?"]


def domain(name, description, examples=()):
    only_tool = StructuredTool.from_function(lambda: "", name=name, description=description)
    return Domain(name, description, [only_tool], examples)


def test_distinct_domains_are_not_confused():
    assert confused_pairs(builtin_domains()) == []
    assert (
        confused_pairs([domain("orders", "Find an order."), domain("mail", "Find a mail.")]) == []
    )
    assert confused_pairs([domain("orders", "Find an order.")]) == []


def test_an_example_that_belongs_elsewhere_is_shown():
    mail = domain("mail", "Send email.", ["Write to Bob", "Has my parcel arrived?"])
    pairs = confused_pairs([domain("post", "Track parcels.", PARCELS), mail])
    assert pairs[0] == ("mail", "post", "Has my parcel arrived?")


def test_an_example_that_two_domains_share_is_shown():
    others = [f"Write mail number {number}" for number in range(30)]
    mail = domain("mail", "Send email.", [*others, "where is my parcel"])
    pairs = confused_pairs([domain("post", "Track parcels.", PARCELS), mail])
    assert ("mail", "post", "where is my parcel") in pairs
