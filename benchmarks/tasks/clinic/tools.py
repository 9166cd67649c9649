"""The stock and the staff of a made-up clinic."""

from toolrail.tools import Domain

SUPPLIES = {
    "输液器": (1240, 3.5, "康宁医疗"),
    "血压计": (18, 420, "博远器械"),
    "轮椅": (7, 1650, "安泰康复"),
    "口罩": (8600, 0.6, "康宁医疗"),
}
SUPPLIERS = {"康宁医疗": ("周敏", 5), "博远器械": ("高志强", 12), "安泰康复": ("许文", 20)}
STAFF = {"林晓": ("护士", "儿科", 7), "陈刚": ("医生", "骨科", 4), "赵丽": ("护士", "急诊科", 11)}


def find_supply(name: str) -> str:
    """查询一种物资的库存、单价和供应商。

    Args:
        name: 物资的名称。
    """
    if name not in SUPPLIES:
        return f"没有找到物资：{name}。"
    return "库存 {} 件，单价 {} 元，供应商是{}。".format(*SUPPLIES[name])


def find_supplier(name: str) -> str:
    """查询一家供应商的联系人和交货周期。

    Args:
        name: 供应商的名称。
    """
    if name not in SUPPLIERS:
        return f"没有找到供应商：{name}。"
    return "联系人是{}，交货周期 {} 天。".format(*SUPPLIERS[name])


def find_employee(name: str) -> str:
    """查询一名员工的岗位、科室和本月夜班次数。

    Args:
        name: 员工的姓名。
    """
    if name not in STAFF:
        return f"没有找到员工：{name}。"
    return "岗位是{}，科室是{}，本月夜班 {} 次。".format(*STAFF[name])


supplies = Domain(
    "supplies",
    "物资的库存、单价和供应商。",
    [find_supply, find_supplier],
    ["纱布还剩多少", "注射器多少钱一个", "这家供应商找谁联系"],
)
staff = Domain(
    "staff", "员工的岗位、科室和夜班。", [find_employee], ["王芳是哪个科的", "他上了几个夜班"]
)
