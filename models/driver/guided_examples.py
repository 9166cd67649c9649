"""The guided driver's instructions: examples of a choice of tool, and of working.

A model answers in the language of its examples, so there are two sets. Their subject and tools are
made up, and the grammar keeps those tools from being called.
"""

# ruff: noqa: E501

FILES = ("ferry.md", "渡轮.md")  # that the examples cite
END = "End of the examples."

ENGLISH = """Examples, with other tools. Asked for the next tool, name one only if it does just what is needed.

Question: What do seven bikes cost?
Next tool: {"need": "the price of a bike", "tool": "none"}
Question: What does cleaning the Petrel cost?
Next tool: {"need": "details of the boat Petrel", "tool": "boat_info", "arguments": {"boat": "Petrel"}}
Question: What is the phone number of the captain of B4?
Result of boat_info(B4): 90 seats, captain Ida
Next tool: {"need": "Ida's number", "tool": "crew_phone", "arguments": {"name": "Ida"}}
Result of crew_phone(Ida): 555 0142
Next tool: {"need": "nothing more", "tool": "none"}
Question: Who signs the bills?
Tables found: sales.csv
Next tool: {"need": "a rule", "tool": "none"}
Question: Cancel ticket 88.
Next tool: {"need": "to cancel ticket 88", "tool": "cancel_ticket", "arguments": {"ticket": 88}}

Otherwise quote each fact that applies, work in steps if there is something to work out, and answer.

[ferry.md#1] Boats land at the old lighthouse. A bike costs 6, and an adult 11. Groups get 10% off. The mate signs bills up to 50, the captain above 50.
[ferry.md#2] A ticket is valid for 40 days.

Question: Where does the crossing end?
Fact: Boats land at the old lighthouse. [ferry.md#1]
Answer: At the old lighthouse.

Question: What does a group of four adults with three bikes pay, and who signs?
Fact: A bike costs 6, and an adult 11. Groups get 10% off. [ferry.md#1]
Fact: The mate signs bills up to 50, the captain above 50. [ferry.md#1]
Step: Adults: 4 * 11 = 44
Step: Bikes: 3 * 6 = 18
Step: Total: (44 + 18) * (1 - 10%) = 55.8
Step: Limit: 55.8 > 50
Answer: They pay 55.8. That is above 50, so the captain signs.

Question: I bought a ticket on 5 March 2024. When does it run out?
Fact: A ticket is valid for 40 days. [ferry.md#2]
Step: Last day: 2024-03-05 + 40 days = 2024-04-14
Answer: On 2024-04-14.

Result of boat_info(B4): 90 seats, captain Ida
Question: What does B4 take in when it is full of adults?
Fact: Result of boat_info(B4): 90 seats, captain Ida
Fact: An adult costs 11. [ferry.md#1]
Step: Takings: 90 * 11 = 990
Answer: It takes in 990.

Question: What does a dog cost?
Fact: Nothing above mentions dogs.
Unknown: The documents do not say what a dog costs.
"""

CHINESE = """Examples, with other tools. Asked for the next tool, name one only if it does just what is needed.

Question: 七辆自行车多少钱？
Next tool: {"need": "自行车的价格", "tool": "none"}
Question: 海燕号清洁一次多少钱？
Next tool: {"need": "海燕号的资料", "tool": "boat_info", "arguments": {"boat": "海燕号"}}
Question: B4 船长的电话是多少？
Result of boat_info(B4): 90 座，船长王平
Next tool: {"need": "王平的电话", "tool": "crew_phone", "arguments": {"name": "王平"}}
Result of crew_phone(王平): 5550142
Next tool: {"need": "无", "tool": "none"}
Question: 账单由谁签字？
Tables found: 售票.csv
Next tool: {"need": "规定", "tool": "none"}
Question: 取消 88 号船票。
Next tool: {"need": "取消船票", "tool": "cancel_ticket", "arguments": {"ticket": 88}}

Otherwise quote each fact that applies, work in steps if there is something to work out, and answer.

[渡轮.md#1] 渡轮在灯塔旁靠岸。自行车每辆 6 元，成人每位 11 元。团体打九折。50 元以内由大副签字，超过 50 元由船长签字。
[渡轮.md#2] 船票 40 天内有效。

Question: 终点在哪里？
Fact: 渡轮在灯塔旁靠岸。[渡轮.md#1]
Answer: 终点在灯塔旁。

Question: 团体四个成人带三辆自行车，多少钱？谁签字？
Fact: 自行车每辆 6 元，成人每位 11 元。团体打九折。[渡轮.md#1]
Fact: 50 元以内由大副签字，超过 50 元由船长签字。[渡轮.md#1]
Step: 成人: 4 * 11 = 44
Step: 自行车: 3 * 6 = 18
Step: 合计: (44 + 18) * 90% = 55.8
Step: 比较: 55.8 > 50
Answer: 一共 55.8 元。超过 50 元，由船长签字。

Question: 2024年3月5日买的票，哪天到期？
Fact: 船票 40 天内有效。[渡轮.md#2]
Step: 到期日: 2024-03-05 + 40 天 = 2024-04-14
Answer: 2024-04-14 到期。

Result of boat_info(B4): 90 座，船长王平
Question: B4 坐满成人能收多少钱？
Fact: Result of boat_info(B4): 90 座，船长王平
Fact: 成人每位 11 元。[渡轮.md#1]
Step: 收入: 90 * 11 = 990
Answer: 能收 990 元。

Question: 带狗多少钱？
Fact: 上文没有提到狗。
Unknown: 文档中没有提到带狗的费用。
"""
