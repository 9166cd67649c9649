"""A seeded shop, with joins that count each row once and joins that do not."""

import random

KEYS = {"regions": "id", "buyers": "id", "goods": "id", "sales": "id", "items": "id"}
SALES_ITEMS = "sales s JOIN items i ON i.sale_id = s.id"
SALES_BUYERS = "sales s JOIN buyers b ON b.id = s.buyer_id"
ITEMS_GOODS = "items i JOIN goods g ON g.id = i.good_id"

ORDINARY = [
    f"WITH w AS (SELECT i.* FROM {SALES_ITEMS}) SELECT {{f}}(w.qty), (SELECT SUM(qty) FROM w)"
    " FROM goods g JOIN w ON w.good_id = g.id",
    f"SELECT {{f}}(s.total) FROM {SALES_BUYERS}",
    f"SELECT b.name, {{f}}(total) FROM {SALES_BUYERS} WHERE total > {{n}} GROUP BY 1",
    f"SELECT r.name AS area, {{f}}(s.total) FROM {SALES_BUYERS}"
    " JOIN regions r ON r.id = b.region_id GROUP BY area ORDER BY 2 DESC LIMIT 3",
    f"SELECT {{f}}(i.qty) FROM {SALES_ITEMS} WHERE s.total > {{n}}",
    f"SELECT g.name, {{f}}(g.price * i.qty) FROM {ITEMS_GOODS} GROUP BY g.name",
    f"SELECT {{f}}((g.price - g.cost) * i.qty) FROM {ITEMS_GOODS}",
    f"SELECT {{f}}(i.qty * g.price - i.qty * g.cost) FROM {ITEMS_GOODS}",
    "SELECT b.name, {f}(COALESCE(s.total, 0)) FROM buyers b"
    " LEFT JOIN sales s ON s.buyer_id = b.id GROUP BY b.name",
    "SELECT {f}(s.total) FROM sales s, buyers b WHERE b.id = s.buyer_id AND b.credit > {n}",
    f"SELECT {{f}}(CASE WHEN b.credit > {{n}} THEN s.total ELSE 0 END) FROM {SALES_BUYERS}",
    f"SELECT {{f}}(CASE WHEN b.credit > {{n}} THEN 1 ELSE 0 END) FROM {SALES_BUYERS}",
    f"SELECT SUM(CASE WHEN i.line = 1 THEN s.total ELSE 0 END) FROM {SALES_ITEMS}",
    f"SELECT {{f}}(s.total) FROM {SALES_ITEMS} WHERE i.line = 1",
    f"SELECT {{f}}(s.total) FROM {SALES_ITEMS} AND i.line = 2",
    f"SELECT b.name, AVG(b.credit), SUM(s.total) FROM {SALES_BUYERS} GROUP BY b.name",
    f"SELECT COUNT(DISTINCT s.id), MAX(s.total), {{f}}(i.qty) FROM {SALES_ITEMS}",
    "SELECT {f}(s.total), {f}(q.n) FROM sales s JOIN"
    " (SELECT sale_id, SUM(qty) AS n FROM items GROUP BY sale_id) q ON q.sale_id = s.id",
    "WITH paid AS (SELECT sale_id, SUM(amount) AS amount FROM payments GROUP BY sale_id)"
    " SELECT {f}(s.total - COALESCE(p.amount, 0)) FROM sales s"
    " LEFT JOIN paid p ON p.sale_id = s.id",
    "SELECT {f}(p.amount) FROM payments p JOIN sales s ON s.id = p.sale_id WHERE s.total > {n}",
    "SELECT {f}(qty) FROM items JOIN (SELECT DISTINCT sale_id FROM payments) p USING (sale_id)",
    f"WITH wide AS (SELECT b.name, s.total FROM {SALES_BUYERS})"
    " SELECT name, {f}(total) FROM wide GROUP BY name",
    f"SELECT s.id, (SELECT {{f}}(i.qty * g.price) FROM {ITEMS_GOODS} WHERE i.sale_id = s.id)"
    " FROM sales s",
    "SELECT a.id, {f}(b.total) FROM sales a JOIN sales b ON b.id <= a.id GROUP BY a.id",
    f"SELECT s.id, {{f}}(s.total) OVER (PARTITION BY b.name) FROM {SALES_BUYERS}",
    f"SELECT b.name, SUM(SUM(s.total)) OVER () FROM {SALES_BUYERS} GROUP BY b.name",
    "SELECT {f}(s.total * 1.0 / t.whole) FROM sales s"
    " CROSS JOIN (SELECT SUM(total) AS whole FROM sales) t",
    "SELECT {f}(SALES.Total) FROM sales AS SALES JOIN buyers ON buyers.id = SALES.buyer_id"
    " WHERE SALES.id IN (SELECT sale_id FROM items WHERE qty > 2)",
]

REPEATING = [
    f"SELECT {{f}}(s.total) FROM ({SALES_ITEMS})",
    f"WITH w AS (SELECT s.total FROM {SALES_ITEMS})"
    " SELECT {f}(total), (SELECT COUNT(*) FROM w) FROM w",
    f"SELECT {{f}}(w.total) FROM buyers b JOIN (SELECT s.* FROM {SALES_ITEMS}) w"
    " ON w.buyer_id = b.id",
    f"SELECT {{f}}(s.total) FROM {SALES_ITEMS}",
    f"SELECT buyer_id, ROUND({{f}}(total), 2) FROM {SALES_ITEMS} GROUP BY 1",
    f"SELECT {{f}}(b.credit) FROM {SALES_BUYERS}",
    "SELECT {f}(total) FROM sales, items WHERE sale_id = sales.id",
    "SELECT {f}(p.amount) FROM payments p JOIN items i USING (sale_id)",
    "SELECT SUM(s.total - p.amount) FROM sales s JOIN payments p ON p.sale_id = s.id",
    f"SELECT {{f}}(i.qty) FROM {SALES_ITEMS} LEFT JOIN payments p ON p.sale_id = s.id",
    f"SELECT {{f}}(i.qty * g.price) FROM {ITEMS_GOODS} JOIN payments p ON p.sale_id = i.sale_id",
    f"SELECT {{f}}(CASE WHEN i.qty > 1 THEN s.total END) FROM {SALES_ITEMS}",
    f"WITH wide AS (SELECT s.total, i.qty FROM {SALES_ITEMS}) SELECT {{f}}(total) FROM wide",
    f"SELECT {{f}}(t) FROM (SELECT s.total AS t FROM {SALES_ITEMS}) wide",
    f"SELECT s.id, {{f}}(s.total) OVER () FROM {SALES_ITEMS}",
    f"SELECT s.buyer_id FROM {SALES_ITEMS} GROUP BY s.buyer_id HAVING {{f}}(s.total) > {{n}}",
    "WITH paid AS (SELECT sale_id, SUM(amount) AS amount FROM payments GROUP BY sale_id)"
    " SELECT {f}(amount) FROM paid JOIN items ON items.sale_id = paid.sale_id",
]


def queries(templates, seed):
    draw = random.Random(seed)
    filled = []
    for template in templates:
        for function in ("SUM", "AVG"):
            filled.append(template.format(f=function, n=draw.randrange(10, 200)))
    return list(dict.fromkeys(filled))


def shop(seed):
    """By table, its columns and then its rows. `payments` has no key, and equal rows."""
    pick = random.Random(seed).randint
    tables = {
        "regions": [("id", "name")],
        "buyers": [("id", "name", "region_id", "credit")],
        "goods": [("id", "name", "price", "cost")],
        "sales": [("id", "buyer_id", "total")],
        "items": [("id", "sale_id", "line", "good_id", "qty")],
        "payments": [("sale_id", "amount")],
    }
    for n in range(1, 9):
        tables["regions"].append((n, f"region {n}"))
        tables["buyers"].append((n, f"buyer {n}", pick(1, 3), pick(1, 900)))
        tables["goods"].append((n, f"good {n}", pick(50, 90), pick(10, 40)))
    for n in range(1, 41):
        tables["sales"].append((n, pick(1, 7), pick(1, 900)))
        for line in range(1, pick(2, 5)):
            tables["items"].append((len(tables["items"]), n, line, pick(1, 8), pick(1, 5)))
        tables["payments"] += [(n, pick(1, 90))] * pick(0, 2)
    return tables
