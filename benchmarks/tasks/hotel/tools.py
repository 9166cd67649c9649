"""Reservations, loyalty members and meeting rooms at a made-up hotel."""

RESERVATIONS = {
    "R-5208": ("Priya Venkat", "Garden room", 4),
    "R-5331": ("Tomas Halloran", "suite", 3),
    "R-5476": ("Odile Marchetti", "Classic room", 9),
    "R-5590": ("Wendell Achebe", "Garden room", 6),
}
MEMBERS = {
    "priya venkat": ("Silver", 7450),
    "tomas halloran": ("Platinum", 41200),
    "odile marchetti": ("Gold", 18650),
    "wendell achebe": ("Silver", 5380),
}
MEETING_ROOMS = {"juniper": (24, 65), "larch": (58, 110), "rowan": (136, 240)}


def find_reservation(reservation_id: str) -> str:
    """Find a reservation's guest, room type and number of nights.

    Args:
        reservation_id: The reservation's id, which starts with R-.
    """
    if reservation_id not in RESERVATIONS:
        return f"There is no reservation {reservation_id}."
    guest, room, nights = RESERVATIONS[reservation_id]
    return f"Guest: {guest}. Room type: {room}. Nights: {nights}."


def loyalty_account(name: str) -> str:
    """Find a guest's loyalty tier and points balance.

    Args:
        name: The guest's full name.
    """
    if name.lower() not in MEMBERS:
        return f"There is no member named {name}."
    tier, points = MEMBERS[name.lower()]
    return f"Tier: {tier}. Points: {points}."


def meeting_room(name: str) -> str:
    """Find the number of seats and the hourly price of one meeting room.

    Args:
        name: The meeting room's name.
    """
    for room, (seats, price) in MEETING_ROOMS.items():
        if room in name.lower().split():
            return f"Seats: {seats}. Price: ${price} per hour."
    return f"There is no meeting room named {name}."
