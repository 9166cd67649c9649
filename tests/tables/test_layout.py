import contextlib
import random

import pytest
from langchain_core.tools import ToolException

HEADER = "部门,姓名,金额\n"
ROWS = "财务,陆蔚,100\n财务,邵澄,250\n研发,闻笛,400\n研发,方圆,50\n"
FIRST, SECOND = ROWS[:20], ROWS[20:]


@pytest.mark.parametrize(
    "content",
    [
        f"报销明细\n单位：元,,日期：2024\n\n{HEADER}{ROWS}",
        f"Exported by,Li\nSystem,ERP\n\n{HEADER}{ROWS}",
        f"{HEADER},,元\n{ROWS}",
        f"{HEADER}{ROWS}合 计,,800\n",
        f"{HEADER}{ROWS}合计,捌佰元整,800\n制表人：陆蔚,,审核人：邵澄\n",
        f"{HEADER}{ROWS}Total,,800\n\nAll figures are provisional\n",
        f"{HEADER}{ROWS},,800\n",
        f"{HEADER}{ROWS}合计,,800\n平均,,200\n",
        f"{HEADER}总计,,800\n{ROWS}",
        f"{HEADER}{FIRST}财务 Total,,350\n{SECOND}研发 Total,,450\nGrand Total,,800\n",
        f"{HEADER}{FIRST}财务,小计,350\n{SECOND}研发,小计,450\n",
        f"{HEADER}{FIRST}\n{SECOND}",
        f"{HEADER}{FIRST}{HEADER}{SECOND}",
        f"明细\n{HEADER}{FIRST}第 1 页\n\n明细\n{HEADER}{SECOND}",
        f"{HEADER}{ROWS}注：不含税\n",
        f"{HEADER},,-\n{ROWS}---,---,---\n",
        f"{HEADER}{ROWS}All teams,,800\n",
        f"{HEADER}{ROWS},Subtotal,800\n,Tax,80\n,Shipping,5\n,Total,885\n",
        f"{HEADER}{ROWS}合计,,800\n最高,,400\n人数,,4\n",
    ],
)
def test_only_the_records_are_counted(desk, content):
    desk.add("t.csv", content)
    assert desk.value("SELECT COUNT(*) || ' for ' || SUM(金额) FROM t") == "4 for 800.0"


@pytest.mark.parametrize(
    "above",
    [
        "报销单\n部门,财务部,,制表人,李四\n",
        "客户名称,华东机电,,报价日期,2025-03-01\n联系人,王芳,,电话,13800138000\n",
        "Prices as agreed,,,see the contract,page two\nValid for a month\n",
    ],
)
def test_lines_of_a_form_above_a_header_are_titles(desk, above):
    desk.add(
        "t.csv", f"{above}序号,品名,数量,单价,金额\n1,螺栓,10,2,20\n2,螺母,5,1,5\n3,垫片,2,1,2\n"
    )
    assert "序号: 2; 品名: 螺母; 数量: 5" in desk.text("t.csv")
    assert desk.value("SELECT SUM(金额) FROM t") == "27"


def test_a_table_under_a_form(desk):
    form = "姓名,张伟,性别,男\n民族,汉,电话,13800138000\n"
    desk.add(
        "t.csv", f"{form}教育经历\n学校,专业,学历,城市\n北大,数学,本科,北京\n浙大,统计,硕士,杭州\n"
    )
    assert "姓名: 张伟; 性别: 男" in desk.text("t.csv")
    assert desk.value("SELECT 学校 FROM t WHERE 学历 = '硕士'") == "浙大"


def test_the_sheets_total_confirms_subtotals_that_have_no_label(desk):
    desk.add("t.csv", "项目,预算\n人员,30\n工资,20\n社保,10\n公用,15\n办公,9\n差旅,6\n总计,45\n")
    assert desk.value("SELECT SUM(预算) FROM t") == "45"


def test_a_total_stays_in_the_text_and_a_filter_for_it_is_told_so(desk):
    desk.add("t.csv", f"{HEADER}{ROWS}合计,,800\n")
    assert "部门: 合计; 金额: 800" in desk.text("t.csv")
    assert "合计 | 800" in desk.sql("SELECT SUM(金额) FROM t WHERE 部门 = '合计'")


@pytest.mark.parametrize("name", ["Total", "Total Logistics", "合计通科技"])
@pytest.mark.parametrize("position", range(3))
def test_a_customer_may_be_called_total(desk, name, position):
    rows = ["Shell,London,10", "Eni,Rome,20"]
    rows.insert(position, f"{name},Paris,70")
    desk.add("t.csv", "\n".join(["customer,city,amount", *rows]))
    assert "SUM(amount): 100\n" in desk.sql("SELECT SUM(amount) FROM t")
    assert ("may be a total" in desk.checks("SELECT SUM(amount) FROM t")) == (name == "Total")


@pytest.mark.parametrize(
    "header",
    [
        "城市,旺季,,淡季,\n城市,单间,套间,单间,套间\n",
        "城市,旺季,,淡季,\n,单间,套间,单间,套间\n",
        ",旺季,,淡季,\n城市,单间,套间,单间,套间\n",
        "城市,旺季,旺季,淡季,淡季\n,单间,套间,单间,套间\n",
    ],
)
def test_two_row_headers(desk, header):
    desk.add("t.csv", f"住宿标准\n{header}江岚,1,2,3,4\n临川,5,6,7,8\n")
    assert desk.value("SELECT SUM(淡季_单间) FROM t") == "10"
    assert "城市: 临川; 旺季 单间: 5; 旺季 套间: 6" in desk.text("t.csv")


@pytest.mark.parametrize("labels", ["1,2,3", "2024-01,2024-02,2024-03", "1月,2月,3月"])
def test_figures_may_name_columns(desk, labels):
    desk.add("t.csv", f"team,{labels}\nA,9,4,7\nB,3,8,2\n")
    assert desk.value(f'SELECT SUM("{labels.split(",")[1]}") FROM t') == "12"


@pytest.mark.parametrize("between", ["\n会议室\n", "\n\n", "会议室\n", "合计,,11300\n\n会议室\n\n"])
def test_a_second_table_has_its_own_header(desk, between):
    cars = "车牌,司机,里程\n甲101,陆蔚,5200\n甲102,邵澄,6100\n"
    desk.add("t.csv", f"{cars}{between}房间,楼层,座位数\n听涛厅,三层,26\n望山厅,五层,14\n")
    assert "房间: 听涛厅; 楼层: 三层; 座位数: 26" in desk.text("t.csv")
    second = "t_会议室" if "会议室" in between else "t_2"
    assert desk.value(f"SELECT SUM(座位数) FROM {second}") == "40"
    assert desk.value("SELECT SUM(里程) FROM t") == "11300"


def test_a_second_table_of_words(desk):
    first = "值班\n日期,姓名,地点\n周一,陆蔚,东门\n周二,邵澄,西门\n"
    desk.add("t.csv", f"{first}\n联系人\n部门,负责人,楼层\n财务,闻笛,三层\n研发,方圆,五层\n")
    assert desk.value("SELECT 负责人 FROM t_联系人 WHERE 部门 = '研发'") == "方圆"


def test_tables_side_by_side(desk):
    desk.add("t.csv", "car,km,,room,seats\nA,5,,Oak,26\nB,6,,Elm,14\nC,7,,,\n")
    assert (desk.value("SELECT SUM(km) FROM t"), desk.value("SELECT COUNT(*) FROM t_2")) == (
        "18",
        "2",
    )


def test_titles_over_a_repeated_header_become_a_column(desk):
    desk.add("t.csv", f"一月\n{HEADER}{FIRST}\n二月\n{HEADER}{SECOND}")
    assert desk.value("SELECT SUM(金额) FROM t WHERE section = '二月'") == "450"


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("单位名称,青岚纸业\n联系人,陆蔚\n开户银行,临川农商行\n", "开户银行: 临川农商行"),
        ("登记表\n姓名,陆蔚,性别,女\n部门,财务,电话,5550123\n", "部门: 财务; 电话: 5550123"),
        ("Ship:,Aurora\nFlag:,Malta\nCrew:,21\n", "Flag: Malta"),
        ("Ship,Aurora\nFlag,Malta\nCargo,Grain\n", "Ship | Aurora\nFlag | Malta\nCargo | Grain"),
        ("姓名,部门\n陆蔚,财务\n邵澄,研发\n", "姓名: 邵澄; 部门: 研发"),
        ("名单,网点,级别,片区\n工商银行,东街,甲,北\n建设银行,西街,乙,南\n", "网点: 西街"),
        ("项目,金额\n注册资本,500\n预算,20\n", "项目: 预算; 金额: 20"),
    ],
)
def test_a_form_is_told_from_a_table(desk, content, line):
    desk.add("t.csv", content)
    assert line in desk.text("t.csv")


def test_tables_with_no_header_or_one_column(desk):
    desk.add("a.csv", "Inn,45\nHut,9\n")
    desk.add("b.csv", "amount\n45\n9\nTotal\n")
    assert desk.value("SELECT SUM(column_2) FROM a") == "54"
    assert desk.sql("SELECT SUM(number(amount)) s FROM b").startswith("[b.csv] s: 54")


def test_no_sheet_loses_a_word_or_breaks_the_tools(desk):
    rng = random.Random(3)
    plain = ["", "", "", "12", "3.5", "合计", "Total", "姓名", "注：", "2024-01-02", "-"]
    for _ in range(60):
        words = (f"w{n}x" for n in range(999))
        width = rng.randint(1, 6)
        rows = [
            [
                rng.choice([*plain, *[next(words)] * 4])
                for _ in range(rng.choice([0, 1, width, width]))
            ]
            for _ in range(rng.randint(1, 12))
        ]
        report = desk.add("t.csv", "\n".join(["sep=,", *map(",".join, rows)]))
        assert report.skipped.get("t.csv") in (None, "no text in it"), rows
        text = desk.text("t.csv")
        assert all(cell in text for row in rows for cell in row if cell.startswith("w")), rows
        desk.search("姓名 Total 12")
        with contextlib.suppress(ToolException):
            desk.sql("SELECT * FROM t")


def test_a_list_with_headings_may_have_another_table_just_below(desk):
    rows = ["Costs", "Item,Qty,Cost", "Hall:", "Desk,2,510", "Yard:", "Lamp,1,73", ""]
    desk.add("t.csv", "\n".join([*rows, "Name,Days,Pay", "Ann,3,900", "Bo,4,1210"]))
    with desk.kb.tables() as entries:
        assert [entry.about.rows for entry in entries] == [2, 2]
