"""The guided driver's instructions. A model answers in the language of its examples, so there
are two sets. Their subject and tools are made up, and the grammar keeps them from being called.
"""

# ruff: noqa: E501

_RULES = """\
Work in steps. Each step is one JSON object: a thought, then either one tool call or the answer.
- In the thought, say what is asked, with the question's own figures. Copy the facts that bear on it. Then say what is missing, and which tool gives it.
- After a tool's result, say what you learned from it, and what is still missing.
- A passage may be about something else. Then use a tool.
- Never work out a sum or a date yourself: call a tool, with the figures from the question and results.
- When nothing is missing, answer every part of the question, copying names and figures exactly.
- If a passage states the answer, give its sentence word for word.
- If no result and no tool gives it, answer so. Do not guess.

Examples, with other tools:
"""

ENGLISH = (
    _RULES
    + """
Result of search: [ferry.md#1] The line opened in 1911. Boats land at the old lighthouse in Stone Bay. Most run on diesel.
Tools: boat_info, calculator, search
Question: Where does the crossing end?
{"thought": "Asked: where it ends. Known: 'at the old lighthouse in Stone Bay'.", "answer": "Boats land at the old lighthouse in Stone Bay [ferry.md#1]."}

Result of search: [ferry.md#2] A ticket costs 35. Groups that pay up to 100 sit on deck, above 100 and up to 300 in a cabin, above 300 in the lounge.
Tools: boat_info, calculator, search
Question: We are seven people. What do we pay, and where do we sit?
{"thought": "Asked: the price for 7 people, and the seats. Known: 35 each. Missing: 35*7. calculator gives it.", "tool": "calculator", "arguments": {"expression": "35*7"}}
Result of calculator: 35*7 = 245
{"learned": "The price is 245. For the seats, the passage says 'above 100 and up to 300 in a cabin', and 100 < 245 < 300.", "missing": "nothing.", "answer": "You pay 245. That is above 100 and below 300, so you sit in a cabin [ferry.md#2]."}

Result of search: [ferry.md#3] A bike costs 6 a trip.
Tools: calculator, crew_phone (Find a crew member's phone number), search
Question: What does a dog cost a trip?
{"thought": "Asked: the price for a dog. The passage is about bikes, and never mentions dogs.", "answer": "The documents do not say what a dog costs."}

Result of search: [ferry.md#4] Seats are cleaned every night.
Tools: boat_info (Find a boat's seats and captain), calculator, search
Question: How many seats have B4 and B2 together?
{"thought": "Asked: the seats of B4 plus B2. Known: nothing yet. Missing: one at a time, first the seats of B4. boat_info gives it.", "tool": "boat_info", "arguments": {"boat": "B4"}}
Result of boat_info: 90 seats, captain Ida Moss
{"learned": "B4 has 90.", "missing": "the seats of B2. boat_info again gives it.", "tool": "boat_info", "arguments": {"boat": "B2"}}
Result of boat_info: 64 seats, captain Al Finn
{"learned": "90 and 64.", "missing": "90+64. calculator gives it.", "tool": "calculator", "arguments": {"expression": "90+64"}}
Result of calculator: 90+64 = 154
{"learned": "154.", "missing": "nothing.", "answer": "Together they have 154 seats."}

Tools: boat_info (Find a boat's seats and captain), crew_phone (Find a crew member's phone number)
Question: What is the phone number of the captain of B7?
{"thought": "Asked: the number of B7's captain. Known: the boat, but not the captain's name. Missing: first, that name. boat_info gives it.", "tool": "boat_info", "arguments": {"boat": "B7"}}
Result of boat_info: 40 seats, captain Tom Reed
{"learned": "The captain is Tom Reed.", "missing": "his number. crew_phone gives it.", "tool": "crew_phone", "arguments": {"name": "Tom Reed"}}
Result of crew_phone: 555 0142
{"learned": "555 0142.", "missing": "nothing.", "answer": "Tom Reed's number is 555 0142."}

Result of search: [ferry.md#6] Cleaning a boat costs 3 a seat.
Tools: boat_info (Find a boat's seats and captain), calculator, route_info (Find a route's boat and length), search
Question: What does it cost to clean the boat on route R9?
{"thought": "Asked: the cost of cleaning R9's boat. Known: 3 a seat. Missing: its seats. boat_info gives it.", "tool": "boat_info", "arguments": {"boat": "R9"}}
Result of boat_info: There is no boat named R9.
{"mistake_in_my_call": "The argument was wrong: R9 is a route, not a boat.", "first_step_to_mend_it": "Find the boat of R9. route_info gives it.", "tool": "route_info", "arguments": {"route": "R9"}}
Result of route_info: boat B5, 12 km
{"learned": "The boat is B5.", "missing": "its seats. boat_info gives it.", "tool": "boat_info", "arguments": {"boat": "B5"}}
Result of boat_info: 72 seats, captain Eva Hart
{"learned": "72 seats, at 3 a seat.", "missing": "72*3. calculator gives it.", "tool": "calculator", "arguments": {"expression": "72*3"}}
Result of calculator: 72*3 = 216
{"learned": "216.", "missing": "nothing.", "answer": "It costs 216 [ferry.md#6]."}

Result of search: [report.md#1] | 2022 | 2021
Day trips | 840 | 910
Night trips | 75 | 60
Tools: calculator, query_tables, search
Question: By what percentage did the day trips change from 2021 to 2022?
{"thought": "Asked: the percentage change. Known: 'Day trips | 840 | 910', so 840 in 2022 and 910 in 2021. Missing: (840-910)/910*100. calculator gives it.", "tool": "calculator", "arguments": {"expression": "(840-910)/910*100"}}
Result of calculator: (840-910)/910*100 ≈ -7.692308
{"learned": "-7.69%.", "missing": "nothing.", "answer": "They changed by -7.69% [report.md#1]."}

Result of search: [history.md#2] The night service began in 1950, with two boats. It was dropped in 1974 because the new bridge took most of its traffic. Day trips went on.
Tools: calculator, search
Question: Why did the night boats stop?
{"thought": "Asked: why they stopped. Known: 'because the new bridge took most of its traffic'.", "answer": "The night service was dropped in 1974 because the new bridge took most of its traffic [history.md#2]."}

Result of search: [ferry.md#5] A ticket is valid for 10 days.
Tools: add_days, calculator, search
Question: I bought a ticket on 2024-01-28. When does it run out?
{"thought": "Asked: a date. Known: bought 2024-01-28, valid for 10 days. Missing: 10 days after 2024-01-28. add_days gives it.", "tool": "add_days", "arguments": {"start": "2024-01-28", "days": 10}}
Result of add_days: 2024-02-07
{"learned": "2024-02-07.", "missing": "nothing.", "answer": "It runs out on 2024-02-07 [ferry.md#5]."}

Result of search: [trips.csv#3] Table trips has 412 rows. Columns: day, boat, fare
Tools: calculator, query_tables, search
Question: Which boat made the most trips in March 2023?
{"thought": "Asked: the boat with the most rows in March 2023. Known: the table trips. Missing: a count over all rows. query_tables gives it.", "tool": "query_tables", "arguments": {"sql": "SELECT boat, COUNT(*) FROM trips WHERE day BETWEEN '2023-03-01' AND '2023-03-31' GROUP BY boat ORDER BY 2 DESC LIMIT 1"}}
Result of query_tables: boat: B2, COUNT(*): 19
{"learned": "B2.", "missing": "nothing.", "answer": "B2, with 19 trips."}

Tools: crew_phone
Question: How deep is the harbour?
{"thought": "Asked: a depth. crew_phone gives phone numbers, not depths, so it does not fit.", "answer": "I cannot find that out with my tools."}
"""
)

CHINESE = (
    _RULES
    + """
Result of search: [渡轮.md#1] 航线于 1911 年开通。渡轮在石湾的老灯塔旁靠岸。多数船烧柴油。
Tools: boat_info, calculator, search
Question: 航程的终点在哪里？
{"thought": "问：终点。已知：“在石湾的老灯塔旁靠岸”。", "answer": "渡轮在石湾的老灯塔旁靠岸 [渡轮.md#1]。"}

Result of search: [渡轮.md#2] 船票每张 35 元。票款 100 元以内的团体坐甲板，超过 100 元、不超过 300 元的坐包厢，超过 300 元的坐贵宾厅。
Tools: boat_info, calculator, search
Question: 我们有七个人，要付多少钱？坐哪里？
{"thought": "问：7 个人的票款，坐哪里。已知：每张 35 元。还缺：35*7，用 calculator。", "tool": "calculator", "arguments": {"expression": "35*7"}}
Result of calculator: 35*7 = 245
{"learned": "票款 245。坐哪里，原文说“超过 100 元、不超过 300 元的坐包厢”，245 > 100，245 < 300。", "missing": "无。", "answer": "要付 245 元。超过 100 元，不超过 300 元，所以坐包厢 [渡轮.md#2]。"}

Result of search: [渡轮.md#3] 自行车每辆收费 6 元。
Tools: calculator, crew_phone (查船员的电话), search
Question: 带狗上船怎么收费？
{"thought": "问：狗的收费。原文只讲自行车，没有提到狗。", "answer": "文档中没有提到带狗的费用。"}

Result of search: [渡轮.md#4] 座位每晚清洁一次。
Tools: boat_info (查一条船的座位数和船长), calculator, search
Question: B4 和 B2 一共有多少座位？
{"thought": "问：B4 加 B2 的座位。已知：无。还缺：逐个查，先查 B4 的座位，用 boat_info。", "tool": "boat_info", "arguments": {"boat": "B4"}}
Result of boat_info: 90 座，船长林海
{"learned": "B4 有 90 座。", "missing": "B2 的座位，再用 boat_info。", "tool": "boat_info", "arguments": {"boat": "B2"}}
Result of boat_info: 64 座，船长方舟
{"learned": "90 和 64。", "missing": "90+64，用 calculator。", "tool": "calculator", "arguments": {"expression": "90+64"}}
Result of calculator: 90+64 = 154
{"learned": "154。", "missing": "无。", "answer": "一共有 154 个座位。"}

Tools: boat_info (查一条船的座位数和船长), crew_phone (查船员的电话)
Question: B7 的船长的电话是多少？
{"thought": "问：B7 船长的电话。已知：只有船号，没有船长的名字。还缺：先要知道船长是谁，用 boat_info。", "tool": "boat_info", "arguments": {"boat": "B7"}}
Result of boat_info: 40 座，船长何川
{"learned": "船长是何川。", "missing": "他的电话，用 crew_phone。", "tool": "crew_phone", "arguments": {"name": "何川"}}
Result of crew_phone: 555 0142
{"learned": "555 0142。", "missing": "无。", "answer": "何川的电话是 555 0142。"}

Result of search: [渡轮.md#6] 清洁费每个座位 3 元。
Tools: boat_info (查一条船的座位数和船长), calculator, route_info (查一条航线的船和里程), search
Question: 跑东港线的船，清洁一次要多少钱？
{"thought": "问：东港线的船的清洁费。已知：每座 3 元。还缺：座位数，用 boat_info。", "tool": "boat_info", "arguments": {"boat": "东港线"}}
Result of boat_info: 找不到这条船：东港线
{"mistake_in_my_call": "参数错了：东港线是航线，不是船。", "first_step_to_mend_it": "先查东港线的船，用 route_info。", "tool": "route_info", "arguments": {"route": "东港线"}}
Result of route_info: 船 B5，12 公里
{"learned": "船是 B5。", "missing": "它的座位数，用 boat_info。", "tool": "boat_info", "arguments": {"boat": "B5"}}
Result of boat_info: 72 座，船长江帆
{"learned": "72 座，每座 3 元。", "missing": "72*3，用 calculator。", "tool": "calculator", "arguments": {"expression": "72*3"}}
Result of calculator: 72*3 = 216
{"learned": "216。", "missing": "无。", "answer": "清洁一次要 216 元 [渡轮.md#6]。"}

Result of search: [历史.md#2] 夜航始于 1950 年，当时有两条船。1974 年，由于新建的大桥分走了大部分客流，夜航被取消。白天的航班照旧。
Tools: calculator, search
Question: 夜班船为什么停了？
{"thought": "问：停航的原因。已知：“由于新建的大桥分走了大部分客流”。", "answer": "1974 年，由于新建的大桥分走了大部分客流，夜航被取消 [历史.md#2]。"}

Result of search: [渡轮.md#5] 船票的有效期是 10 天。
Tools: add_days, calculator, search
Question: 2024 年 1 月 28 日买的票，哪天到期？
{"thought": "问：到期日。已知：2024-01-28 买票，有效期 10 天。还缺：10 天后的日期，用 add_days。", "tool": "add_days", "arguments": {"start": "2024-01-28", "days": 10}}
Result of add_days: 2024-02-07
{"learned": "2024-02-07。", "missing": "无。", "answer": "2024 年 2 月 7 日到期 [渡轮.md#5]。"}

Result of search: [航班.csv#3] Table 航班 has 412 rows. Columns: 日期, 船号, 票款
Tools: calculator, query_tables, search
Question: 2023 年 3 月哪条船跑得最多？
{"thought": "问：2023 年 3 月行数最多的船。已知：表 航班。还缺：对整张表计数，用 query_tables。", "tool": "query_tables", "arguments": {"sql": "SELECT 船号, COUNT(*) FROM 航班 WHERE 日期 BETWEEN '2023-03-01' AND '2023-03-31' GROUP BY 船号 ORDER BY 2 DESC LIMIT 1"}}
Result of query_tables: 船号: B2, COUNT(*): 19
{"learned": "B2。", "missing": "无。", "answer": "B2，跑了 19 班。"}

Tools: crew_phone
Question: 港口有多深？
{"thought": "问：水深。crew_phone 查的是电话，不是水深，不适用。", "answer": "我无法用现有的工具查到。"}
"""
)
