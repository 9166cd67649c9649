"""Write office sheets and questions about them: python benchmarks/tasks/sheets/make.py FOLDER

The questions are model-labelled. Their answers are worked out here from the rows, with no SQL.
FOLDER/dev is for tuning, and FOLDER/test, with other sheets, for reporting:

    toolrail eval answers FOLDER/test/cases.jsonl --docs FOLDER/test/docs
"""

import argparse
import csv
import json
import random
from collections import Counter
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import openpyxl

PEOPLE = ["陈晓东", "林佳慧", "王志远", "赵雅琴", "孙立群", "周文博", "吴思涵", "郑海峰"]
STAFF = ["Maria Lopez", "Tom Becker", "Aisha Khan", "Ian Walsh", "Yuki Sato", "Nora Lind"]
rng = random.Random(7)


def records(count, **makers):
    """Each value is drawn from a list, or made by a function."""
    return [
        SimpleNamespace(**{k: m() if callable(m) else rng.choice(m) for k, m in makers.items()})
        for _ in range(count)
    ]


def day():
    return date(2025, 1, 1) + timedelta(rng.randrange(365))


def money(low, high):
    return lambda: Decimal(rng.randrange(low * 100, high * 100)) / 100


def mean(values):
    """An answer may round an average in any of these ways."""
    exact = float(sum(values)) / len(values)
    return [round(exact, places) for places in (0, 1, 2, 3, 4)]


def largest(rows, key, value):
    sums = Counter()
    for row in rows:
        sums[getattr(row, key)] += getattr(row, value) if value else 1
    return sums.most_common(1)[0][0]


def write_csv(path, rows, encoding="utf-8", separator=","):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)


def write_xlsx(path, sheet, rows):
    workbook = openpyxl.Workbook()
    workbook.active.title = sheet
    for row in rows:
        workbook.active.append(row)
    workbook.save(path)


def contracts(docs):
    rows = records(
        300,
        client=["华信科技", "远航物流", "盛达建材", "蓝湾食品", "恒通电子", "云岭药业", "北辰能源"],
        owner=PEOPLE,
        amount=lambda: rng.randrange(20, 900) * 1000,
        signed=day,
        state=["履行中", "履行中", "已完成", "已完成", "逾期"],
    )
    cells = [
        [f"HT{n:04}", r.client, r.owner, f"{r.amount:,}", f"{r.signed:%Y/%m/%d}", r.state]
        for n, r in enumerate(rows, 1)
    ]
    header = ["合同编号", "客户", "负责人", "合同金额(元)", "签订日期", "状态"]
    write_csv(docs / "合同台账.csv", [header, *cells], "gbk")
    yield "count", "有多少份合同已完成？", sum(r.state == "已完成" for r in rows)
    yield "sum", "逾期合同的金额一共是多少？", sum(r.amount for r in rows if r.state == "逾期")
    yield "group", "哪个客户的合同总金额最高？", largest(rows, "client", "amount")
    both = sum(r.owner == "林佳慧" and r.amount > 500_000 for r in rows)
    yield "two conditions", "林佳慧负责的合同里，金额超过50万的有几份？", both
    spring = sum(3 <= r.signed.month <= 5 for r in rows)
    yield "date range", "2025年3月到5月一共签了多少份合同？", spring


def expenses(docs):
    rows = records(
        140,
        day=day,
        team=["市场部", "研发部", "行政部", "销售部"],
        person=PEOPLE,
        kind=["交通费", "住宿费", "餐费", "办公用品"],
        amount=money(30, 3000),
    )
    cells = [[r.day, r.team, r.person, r.kind, r.amount] for r in rows]
    top = [["2025年度费用报销明细"], [], ["日期", "部门", "报销人", "费用类型", "金额"]]
    total = ["合计", None, None, None, sum(r.amount for r in rows)]
    write_xlsx(docs / "报销明细.xlsx", "明细", [*top, *cells, total])
    yield "sum", "研发部总共报销了多少钱？", sum(r.amount for r in rows if r.team == "研发部")
    stays = [r.amount for r in rows if r.kind == "住宿费"]
    yield "average", "住宿费平均每笔报销多少？", mean(stays)
    yield "top", "单笔报销金额最大的是谁？", max(rows, key=lambda r: r.amount).person
    meals = sum(r.amount for r in rows if (r.team, r.kind) == ("市场部", "餐费"))
    yield "two conditions", "市场部的餐费报销合计是多少？", meals
    july = sum(r.amount for r in rows if r.day.month == 7)
    yield "date range", "2025年7月的报销金额是多少？", july


def orders(docs):
    rows = records(
        420,
        day=day,
        region=["North", "South", "East", "West"],
        product=["Desk", "Chair", "Monitor", "Lamp", "Cabinet", "Whiteboard"],
        quantity=range(1, 40),
        total=money(50, 9000),
        state=["Delivered", "Delivered", "Delivered", "Pending", "Cancelled"],
    )
    cells = [
        [f"{n:05}", f"{r.day:%m/%d/%Y}", r.region, r.product, r.quantity, f"${r.total:,}", r.state]
        for n, r in enumerate(rows, 1)
    ]
    header = ["Order No", "Order Date", "Region", "Product", "Quantity", "Order Value", "Status"]
    write_csv(docs / "orders.csv", [header, *cells])
    yield "count", "How many orders were cancelled?", sum(r.state == "Cancelled" for r in rows)
    west = sum(r.total for r in rows if r.region == "West")
    yield "sum", "What is the total value of the orders from the West region?", west
    best = largest(rows, "product", "quantity")
    yield "group", "Which product has the highest total quantity ordered?", best
    both = sum((r.state, r.product) == ("Pending", "Monitor") for r in rows)
    yield "two conditions", "How many orders for monitors are still pending?", both
    autumn = sum(date(2025, 9, 15) <= r.day <= date(2025, 10, 31) for r in rows)
    yield "date range", "How many orders were placed from 15 September to 31 October 2025?", autumn


def salaries(docs):
    first, last = zip(*(name.split() for name in STAFF), strict=True)
    names = iter(f"{a} {b}" for a in (*first, "Paul", "Lena", "Omar", "Rita") for b in last)
    rows = records(
        60,
        name=lambda: next(names),
        team=["Finance", "Engineering", "Engineering", "Support", "Marketing"],
        office=["Berlin", "Vienna", "Zurich"],
        pay=money(3000, 9000),
    )
    cells = [[r.name, r.team, r.office, f"{r.pay:.2f}".replace(".", ",")] for r in rows]
    header = ["Employee", "Department", "Office", "Monthly Salary (EUR)"]
    write_csv(docs / "salaries.csv", [header, *cells], separator=";")
    yield "count", "How many employees work in Vienna?", sum(r.office == "Vienna" for r in rows)
    support = [r.pay for r in rows if r.team == "Support"]
    yield "average", "What is the average monthly salary in Support?", mean(support)
    yield "top", "Which employee has the lowest salary?", min(rows, key=lambda r: r.pay).name
    yield "group", "Which department has the most employees?", largest(rows, "team", None)
    both = sum(r.office == "Berlin" and r.pay > 6000 for r in rows)
    yield "two conditions", "How many employees in Berlin earn more than 6,000 a month?", both


def repairs(docs):
    rows = records(
        160,
        day=day,
        site=["一号楼", "二号楼", "食堂", "仓库"],
        worker=PEOPLE[:5],
        cost=money(80, 20000),
        state=["已修复", "已修复", "待处理"],
    )
    cells = [
        [f"{r.day.year}年{r.day.month}月{r.day.day}日", *list(vars(r).values())[1:]] for r in rows
    ]
    header = ["报修日期", "地点", "维修员", "维修费用", "处理结果"]
    write_xlsx(docs / "维修记录.xlsx", "Sheet1", [header, *cells])
    yield "sum", "食堂的维修费用总共多少？", sum(r.cost for r in rows if r.site == "食堂")
    yield "group", "哪位维修员的维修次数最多？", largest(rows, "worker", None)
    yield "date range", "2025年第二季度报修了几次？", sum(4 <= r.day.month <= 6 for r in rows)


def timesheets(docs):
    rows = records(
        200, day=day, person=STAFF, project=["Atlas", "Beacon", "Comet"], hours=range(1, 11)
    )
    header = ["Date", "Consultant", "Project", "Hours Worked"]
    write_csv(docs / "timesheets.csv", [header, *(vars(r).values() for r in rows)])
    both = sum(r.hours for r in rows if (r.person, r.project) == ("Ian Walsh", "Comet"))
    yield "two conditions", "How many hours did Ian Walsh work on Comet?", both
    atlas = [r.hours for r in rows if r.project == "Atlas"]
    yield "average", "On average, how many hours has a timesheet entry for Atlas?", mean(atlas)
    yield "group", "Which consultant worked the most hours?", largest(rows, "person", "hours")


SPLITS = {"test": [contracts, expenses, orders, salaries], "dev": [repairs, timesheets]}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for split, sheets in SPLITS.items():
        (docs := folder / split / "docs").mkdir(parents=True, exist_ok=True)
        cases = [
            {"id": f"{sheet.__name__}-{n}", "kind": kind, "question": question, "expect": [answer]}
            for sheet in sheets
            for n, (kind, question, answer) in enumerate(sheet(docs), 1)
        ]
        lines = (json.dumps(case, ensure_ascii=False, default=float) + "\n" for case in cases)
        (folder / split / "cases.jsonl").write_text("".join(lines), "utf-8")
