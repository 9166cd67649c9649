"""The students, classes and teachers of a made-up training school."""

from toolrail.tools import Domain

STUDENTS = {
    "唐雨桐": ("书法启蒙班", 26),
    "孟子轩": ("编程进阶班", 14),
    "韩思远": ("围棋提高班", 38),
    "苏可欣": ("围棋入门班", 9),
}
CLASSES = {
    "书法启蒙班": ("顾清和", 17, "203"),
    "围棋入门班": ("邵明川", 23, "105"),
    "围棋提高班": ("邵明川", 12, "108"),
    "编程进阶班": ("叶知秋", 19, "306"),
}
TEACHERS = {"顾清和": ("兼职", 28), "邵明川": ("专职", 64), "叶知秋": ("专职", 47)}


def find_student(name: str) -> str:
    """查询一名学员所在的班级和剩余课时。

    Args:
        name: 学员的姓名。
    """
    if name not in STUDENTS:
        return f"没有找到学员：{name}。"
    return "所在班级是{}，剩余 {} 课时。".format(*STUDENTS[name])


def find_class(name: str) -> str:
    """查询一个班级的任课教师、学员人数和教室。

    Args:
        name: 班级的名称。
    """
    if name not in CLASSES:
        return f"没有找到班级：{name}。"
    return "任课教师是{}，学员 {} 人，在 {} 教室上课。".format(*CLASSES[name])


def find_teacher(name: str) -> str:
    """查询一名教师是专职还是兼职，以及上月的授课课时。

    Args:
        name: 教师的姓名。
    """
    if name not in TEACHERS:
        return f"没有找到教师：{name}。"
    return "{}教师，上月授课 {} 课时。".format(*TEACHERS[name])


students = Domain(
    "students",
    "学员的班级和剩余课时，班级的任课教师、人数和教室。",
    [find_student, find_class],
    ["李一诺的课还剩几节", "素描班有几个学生", "这个班是谁教的"],
)
teachers = Domain(
    "teachers",
    "教师的聘用方式和授课课时。",
    [find_teacher],
    ["马文静是专职的吗", "她上个月带了几节课"],
)
