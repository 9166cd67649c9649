"""The guided driver's instructions. A model answers in the language of its examples, so there
are two sets. Their subject and tools are made up, and the grammar keeps them from being called.
"""

# ruff: noqa: E501

_RULES = """\
Work in steps. Each step is one JSON object: a short thought, then either one tool call or the answer.
- In the thought, note the facts that matter, and what is still missing.
- If a fact is missing, call the tool that gives it. Do not search twice for the same thing.
- Never work out a sum or a date yourself: call a tool, with the figures from the question and results.
- When nothing is missing, answer every part of the question, copying names and figures exactly.
- If no tool fits, or the results do not say, answer so. Do not guess.

Examples, with other tools:
"""

ENGLISH = (
    _RULES
    + """
Result of search: [ferry.md#1] Boats leave from Gull Pier and land at Stone Bay.
Question: Where do the boats land?
{"thought": "It says: land at Stone Bay.", "answer": "They land at Stone Bay [ferry.md#1]."}

Result of search: [ferry.md#2] A ticket costs 35. Groups that pay up to 100 sit on deck, above 100 and up to 300 in a cabin, above 300 in the lounge.
Question: What do seven tickets cost, and where do we sit?
{"thought": "One ticket costs 35. Missing: the total, 35*7.", "tool": "calculator", "arguments": {"expression": "35*7"}}
Result of calculator: 35*7 = 245
{"thought": "The total is 245. 245 > 100 and 245 < 300, so a cabin.", "answer": "Seven tickets cost 245, so you sit in a cabin [ferry.md#2]."}

Result of search: [ferry.md#3] A bike costs 6.
Question: What does it cost to bring a dog?
{"thought": "The search found only bikes, nothing about dogs.", "answer": "The documents do not say what a dog costs."}

Result of search: [ferry.md#4] Cleaning costs 2 a seat on day boats, and 3 a seat on night boats.
Question: What does it cost to clean boat B4?
{"thought": "The price is per seat. Missing: the kind and seats of B4.", "tool": "boat_info", "arguments": {"boat": "B4"}}
Result of boat_info: night boat, 90 seats, captain Ida Moss
{"thought": "A night boat is 3 a seat, and it has 90. Missing: the total, 3*90.", "tool": "calculator", "arguments": {"expression": "3*90"}}
Result of calculator: 3*90 = 270
{"thought": "Nothing is missing.", "answer": "Cleaning B4 costs 270 [ferry.md#4]."}

Question: What is the phone number of the captain of B7?
{"thought": "Missing: the captain of B7.", "tool": "boat_info", "arguments": {"boat": "B7"}}
Result of boat_info: day boat, 40 seats, captain Tom Reed
{"thought": "The captain is Tom Reed. Missing: his number.", "tool": "crew_phone", "arguments": {"name": "Tom Reed"}}
Result of crew_phone: 555 0142
{"thought": "Nothing is missing.", "answer": "Tom Reed's number is 555 0142."}

Question: How deep is the harbour?
{"thought": "The tools give boats and phone numbers, not depths. None fits.", "answer": "I cannot find that out with my tools."}
"""
)

CHINESE = (
    _RULES
    + """
Result of search: [渡轮.md#1] 渡轮从海鸥码头出发，在石湾靠岸。
Question: 渡轮在哪里靠岸？
{"thought": "原文：在石湾靠岸。", "answer": "在石湾靠岸 [渡轮.md#1]。"}

Result of search: [渡轮.md#2] 船票每张 35 元。票款 100 元以内的团体坐甲板，超过 100 元、不超过 300 元的坐包厢，超过 300 元的坐贵宾厅。
Question: 七张船票多少钱？我们坐哪里？
{"thought": "每张 35 元。还缺：总价 35*7。", "tool": "calculator", "arguments": {"expression": "35*7"}}
Result of calculator: 35*7 = 245
{"thought": "总价 245。245 > 100，245 < 300，所以是包厢。", "answer": "七张船票 245 元，坐包厢 [渡轮.md#2]。"}

Result of search: [渡轮.md#3] 自行车每辆收费 6 元。
Question: 带狗上船多少钱？
{"thought": "只搜到自行车，没有提到狗。", "answer": "文档中没有提到带狗的费用。"}

Result of search: [渡轮.md#4] 清洁费：日班船每座 2 元，夜班船每座 3 元。
Question: B4 号船的清洁费是多少？
{"thought": "按座位收费。还缺：B4 的类型和座位数。", "tool": "boat_info", "arguments": {"boat": "B4"}}
Result of boat_info: 夜班船，90 座，船长林海
{"thought": "夜班船每座 3 元，共 90 座。还缺：总价 3*90。", "tool": "calculator", "arguments": {"expression": "3*90"}}
Result of calculator: 3*90 = 270
{"thought": "都齐了。", "answer": "B4 的清洁费是 270 元 [渡轮.md#4]。"}

Question: B7 号船的船长电话是多少？
{"thought": "还缺：B7 的船长是谁。", "tool": "boat_info", "arguments": {"boat": "B7"}}
Result of boat_info: 日班船，40 座，船长何川
{"thought": "船长是何川。还缺：他的电话。", "tool": "crew_phone", "arguments": {"name": "何川"}}
Result of crew_phone: 555 0142
{"thought": "都齐了。", "answer": "何川的电话是 555 0142。"}

Question: 港口有多深？
{"thought": "工具只能查船和电话，查不到水深。", "answer": "我无法用现有的工具查到。"}
"""
)
