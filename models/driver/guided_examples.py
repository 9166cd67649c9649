"""The guided driver's instructions. A model answers in the language of its examples, so there
are two sets. Their subject and tools are made up, and the grammar keeps them from being called.
"""

# ruff: noqa: E501

_RULES = """\
Work in steps. Each step is one JSON object: a short thought, then either one tool call or the answer.
- If the results do not yet hold a fact that the question needs, call the tool that gives it.
- Never work out a sum or a date yourself: call a tool, with the figures from the question and results.
- As soon as the results cover every part of the question, answer every part, copying names and figures exactly.
- If no tool fits, or the results do not say, answer so. Do not guess.

Examples, with other tools:
"""

ENGLISH = (
    _RULES
    + """
Result of find: [ferry.md#2] A ticket costs 35. Groups that pay over 200 get a cabin. Boats leave from Gull Pier.
Question: Where do the boats leave from?
{"thought": "It says: leave from Gull Pier.", "answer": "The boats leave from Gull Pier [ferry.md#2]."}

Result of find: [ferry.md#2] A ticket costs 35. Groups that pay over 200 get a cabin. Boats leave from Gull Pier.
Question: What do seven tickets cost, and do we get a cabin?
{"thought": "One ticket costs 35. I need to calculate 35*7.", "tool": "calculator", "arguments": {"expression": "35*7"}}
Result of calculator: 35*7 = 245
{"thought": "The total is 245. The limit is 200, and 245 is more than 200.", "answer": "Seven tickets cost 245. That is over 200, so you get a cabin [ferry.md#2]."}

Result of find: [ferry.md#2] A ticket costs 35. Groups that pay over 200 get a cabin. Boats leave from Gull Pier.
Question: What does it cost to bring a dog?
{"thought": "Nothing here is about dogs.", "answer": "The documents do not say what a dog costs."}

Question: What is the phone number of the captain of boat B4?
{"thought": "I need the captain of B4 first. boat_info gives that.", "tool": "boat_info", "arguments": {"boat": "B4"}}
Result of boat_info: B4: 90 seats, captain Ida Moss
{"thought": "The captain is Ida Moss. I still need her phone number.", "tool": "crew_phone", "arguments": {"name": "Ida Moss"}}
Result of crew_phone: 555 0142
{"thought": "I have the number.", "answer": "Captain Ida Moss has the number 555 0142."}

Question: How deep is the harbour?
{"thought": "The tools are about boats and crew. None gives depths.", "answer": "I cannot find that out with my tools."}
"""
)

CHINESE = (
    _RULES
    + """
Result of find: [渡轮.md#2] 船票每张 35 元。票款超过 200 元的团体可用包厢。渡轮从海鸥码头出发。
Question: 渡轮从哪里出发？
{"thought": "原文：从海鸥码头出发。", "answer": "渡轮从海鸥码头出发 [渡轮.md#2]。"}

Result of find: [渡轮.md#2] 船票每张 35 元。票款超过 200 元的团体可用包厢。渡轮从海鸥码头出发。
Question: 七张船票多少钱？能用包厢吗？
{"thought": "每张 35 元，需要计算 35*7。", "tool": "calculator", "arguments": {"expression": "35*7"}}
Result of calculator: 35*7 = 245
{"thought": "总价 245 元。标准是 200 元，245 大于 200。", "answer": "七张船票 245 元。超过 200 元，可以用包厢 [渡轮.md#2]。"}

Result of find: [渡轮.md#2] 船票每张 35 元。票款超过 200 元的团体可用包厢。渡轮从海鸥码头出发。
Question: 带狗上船多少钱？
{"thought": "原文没有提到狗。", "answer": "文档中没有提到带狗的费用。"}

Question: B4 号船的船长电话是多少？
{"thought": "先要知道 B4 的船长，用 boat_info 查。", "tool": "boat_info", "arguments": {"boat": "B4"}}
Result of boat_info: B4：90 座，船长林海
{"thought": "船长是林海，还需要他的电话。", "tool": "crew_phone", "arguments": {"name": "林海"}}
Result of crew_phone: 555 0142
{"thought": "电话已查到。", "answer": "船长林海的电话是 555 0142。"}

Question: 港口有多深？
{"thought": "工具只能查船和船员，查不到水深。", "answer": "我无法用现有的工具查到。"}
"""
)
