"""Shipments, customers and pallets in stock at a made-up freight company."""

SHIPMENTS = {
    "S-1041": ("Harbour Foods", 420, "delivered on 2026-03-09"),
    "S-1187": ("Nordic Tiles", 1350, "held at customs in Basel"),
    "S-1263": ("Atlas Print", 85, "in transit, due on 2026-05-14"),
    "S-1320": ("Nordic Tiles", 640, "delivered on 2026-04-22"),
}
CUSTOMERS = {
    "harbour foods": ("Mira Okafor", 25000),
    "nordic tiles": ("Jonas Lindqvist", 60000),
    "atlas print": ("Elena Ruiz", 8000),
}
PALLETS = {"leeds": 312, "lyon": 178, "gdansk": 455}


def track_shipment(shipment_id: str) -> str:
    """Find a shipment's customer, weight and status.

    Args:
        shipment_id: The shipment's id, which starts with S-.
    """
    if shipment_id not in SHIPMENTS:
        return f"There is no shipment {shipment_id}."
    customer, weight, status = SHIPMENTS[shipment_id]
    return f"Customer: {customer}. Weight: {weight} kg. Status: {status}."


def customer_account(name: str) -> str:
    """Find a customer's account manager and credit limit.

    Args:
        name: The customer's company name.
    """
    if name.lower() not in CUSTOMERS:
        return f"There is no customer named {name}."
    manager, limit = CUSTOMERS[name.lower()]
    return f"Account manager: {manager}. Credit limit: ${limit}."


def pallets_in_stock(depot: str) -> str:
    """Count the pallets in stock at one depot.

    Args:
        depot: The depot's city.
    """
    if depot.lower() not in PALLETS:
        return f"There is no depot in {depot}."
    return f"{PALLETS[depot.lower()]} pallets"
