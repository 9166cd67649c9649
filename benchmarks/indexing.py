"""Wall time and peak memory of a first sync: a mixed folder, a long PDF and a large CSV.

    python benchmarks/indexing.py [--python OTHER/.venv/bin/python] [--seed N]

Each sync runs in a new process. Memory is the sum of its own and its workers' resident sets.
"Plain" is the time that the usual libraries take to give the same files' bare text or cells.
"""

import argparse
import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import docx
import openpyxl
import psutil
import pypdfium2

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "helpers"))
from sample_files import drawn, paragraph, put, table

SYNC = """
import sys, time
from toolrail.retrievers import KnowledgeBase
kb = KnowledgeBase(sys.argv[2])
started = time.perf_counter()
report = kb.sync(sys.argv[1])
seconds = time.perf_counter() - started
assert not report.skipped, report.skipped
print(seconds, kb.count())
"""
ENGLISH = """the of and to in for with is shall be by each any supplier customer agreement revenue
    operating expenses increased decreased compared quarter fiscal payment invoice delivery notice
    employees leave policy approval manager within days written services equipment maintenance
    warranty liability insurance interest assets market products segment primarily driven higher"""
CHINESE = """员工 应当 按照 公司 规定 提交 申请 部门 负责人 审批 合同 供应商 付款 发票 交付
    设备 维护 保修 责任 收入 成本 同比 增长 下降 主要 由于 市场 产品 季度 年度 报告 的 和 在"""


def sentence(rng, chinese=False):
    words = rng.choices((CHINESE if chinese else ENGLISH).split(), k=rng.randint(11, 14))
    if rng.random() < 0.4:
        words[rng.randrange(len(words))] = f"{rng.randrange(10**5):,}"
    return "".join(words) + "。" if chinese else " ".join(words).capitalize() + "."


def prose(rng, sentences, chinese=False, between=" "):
    return between.join(sentence(rng, chinese) for _ in range(sentences))


def statement(rng, rows):
    lines = [["Item", "2023", "2024", "2025"]]
    for _ in range(rows):
        label = " ".join(rng.sample(ENGLISH.split()[12:], 2))
        lines.append([label, *(f"{rng.randrange(10**6):,}" for _ in range(3))])
    return lines


def write_pdf(path, rng, pages):
    """Prose in both languages. Every third page has a table, with rules or without."""
    drawings = []
    for number in range(1, pages + 1):
        chinese, has_table = number % 5 == 0, number % 3 == 0
        page = put("Annual report", 50, 780, 8, "H") + put(str(number), 300, 20, 8, "H")
        page += put(f"{number}. {sentence(rng)[:30]}", 50, 745, 14, "B")
        text = prose(rng, 18 if has_table else 46, chinese, "\n")
        page += paragraph(text, 715, font="F" if chinese else "H")
        if has_table:
            page += table(statement(rng, 11), 430, 125, ruled=number % 2 == 0, font="H")
        drawings.append(page)
    path.write_bytes(drawn(*drawings))


def sales(rng, rows):
    yield ["order", "date", "region", "customer", "product", "quantity", "amount"]
    for number in range(rows):
        day = f"2025-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
        region = rng.choice(["North", "South", "East", "West", "华东", "华南"])
        customer, product = f"Customer {rng.randrange(5000)}", rng.choice(ENGLISH.split()[12:])
        amount = rng.randrange(10**7) / 100
        yield [f"SO-{number:06}", day, region, customer, product, rng.randint(1, 99), amount]


def write_csv(path, rng, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(sales(rng, rows))


def write_workbook(path, rng, rows):
    book = openpyxl.Workbook()
    for row in sales(rng, rows):
        book.active.append(row)
    book.save(path)


def write_word(path, rng, chinese):
    document = docx.Document()
    for _ in range(15):
        document.add_heading(sentence(rng, chinese)[:20], 2)
        document.add_paragraph(prose(rng, 8, chinese))
        document.add_paragraph(prose(rng, 8, chinese))
    document.save(path)


def write_mixed(folder, rng):
    for n in range(8):
        write_pdf(folder / f"report {n}.pdf", rng, 40)
        write_workbook(folder / f"orders {n}.xlsx", rng, 2000)
        write_csv(folder / f"export {n}.csv", rng, 2000)
    for n in range(30):
        write_word(folder / f"contract {n}.docx", rng, chinese=n % 2 == 0)
    for n in range(200):
        parts = [f"## Part {part}\n{prose(rng, 8, n % 2 == 0)}" for part in range(6)]
        (folder / f"note {n}.md").write_text("\n\n".join(parts), "utf-8")


def plain_text(path):
    if path.suffix == ".pdf":
        return [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path)]
    if path.suffix == ".xlsx":
        return list(openpyxl.load_workbook(path, read_only=True).active.values)
    if path.suffix == ".docx":
        return [one.text for one in docx.Document(path).paragraphs]
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file)) if path.suffix == ".csv" else file.read()


def measure(python, folder):
    """The sync's seconds, its peak megabytes, and the number of passages."""
    with tempfile.TemporaryDirectory() as home:
        command = [python, "-c", SYNC, folder, Path(home, "index.db")]
        process = psutil.Popen(command, stdout=subprocess.PIPE, text=True, cwd=home)
        peak = 0
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(one.memory_info().rss for one in family))
            time.sleep(0.1)
        seconds, passages = process.stdout.read().split()
    return float(seconds), peak / 2**20, int(passages)


def compile_modules(pythons, folder):
    """Read one small file of each kind, so that no timed run has to compile what it imports."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(folder / ".bytecode")
    rng = random.Random(0)
    write_pdf(folder / "a.pdf", rng, 6)
    write_workbook(folder / "a.xlsx", rng, 5)
    write_csv(folder / "a.csv", rng, 5)
    write_word(folder / "a.docx", rng, chinese=True)
    (folder / "a.md").write_text("# Notes\nNone yet.")
    for python in pythons:
        measure(python, folder)


def report(case, folder, other):
    started = time.perf_counter()
    for path in folder.iterdir():
        plain_text(path)
    plain = time.perf_counter() - started
    seconds, peak, passages = measure(sys.executable, folder)
    print(f"{case}: {seconds:.2f} s, {peak:.0f} MB, {passages:,} passages")
    print(f"  plain: {plain:.2f} s; ratio {seconds / plain:.1f}", flush=True)
    if other:
        other_seconds, other_peak, passages = measure(other, folder)
        print(
            f"  other: {other_seconds:.2f} s, {other_peak:.0f} MB, {passages:,} passages;", end=""
        )
        print(f" ratios {seconds / other_seconds:.2f} and {peak / other_peak:.2f}", flush=True)


CASES = {
    "mixed": write_mixed,
    "pdf": lambda folder, rng: write_pdf(folder / "annual report.pdf", rng, 1000),
    "csv": lambda folder, rng: write_csv(folder / "sales.csv", rng, 100_000),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", help="an interpreter that has another release of toolrail")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=CASES)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as samples:
        compile_modules(filter(None, [sys.executable, args.python]), Path(samples))
        for case in [args.only] if args.only else CASES:
            with tempfile.TemporaryDirectory() as folder:
                CASES[case](Path(folder), random.Random(args.seed))
                report(case, Path(folder), args.python)


if __name__ == "__main__":
    main()
