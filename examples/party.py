"""A party planner, with a tool written as a class and a tool that searches with BM25.

toolrail ask "Suggest catering for a superhero party" --tools examples/party.py --only party
python examples/party.py "Suggest a villain theme for my party"
"""

import atexit
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from langchain_core.documents import Document
from langchain_core.tools import BaseTool, tool
from pydantic import BaseModel, Field

from toolrail.retrievers import KnowledgeBase
from toolrail.tools import Domain

THEMES = {
    "heroes": "Rooftop Rescue: guests come in capes and earn badges for small missions.",
    "villains": "Masked Heist: guests come as master thieves and plot to steal the cake.",
    "space": "Moon Base: silver clothes, dim blue light and a countdown to dessert.",
    "garden": "Lantern Night: paper lanterns, a long table outdoors and riddles to solve.",
}
IDEAS = {
    "catering": "Catering and food for a superhero party: shield-shaped pizzas, green smoothies "
    "and a skyline cake. 餐饮美食：盾牌披萨、绿色果昔、城市蛋糕。",
    "decoration": "Decoration for a luxury masquerade: gold masks, velvet curtains and candles. "
    "装饰布置：金色面具、丝绒帷幕、蜡烛。",
    "games": "Games and entertainment for children: a treasure hunt and a laser maze of red wool. "
    "儿童游戏：寻宝、毛线激光迷宫。",
    "music": "Music for dancing: a swing trio early, then a DJ who plays film themes. "
    "音乐舞会：先请爵士三重奏，再由 DJ 播放电影主题曲。",
}


class ThemeRequest(BaseModel):
    category: Literal["heroes", "villains", "space", "garden"] = Field(
        description="The category nearest to what the user asked for."
    )


class PartyTheme(BaseTool):
    """A class suits a tool that has settings or state of its own: here, its themes."""

    name: str = "party_theme"
    description: str = "Suggest a theme for a party. For food, games or music use party_ideas."
    args_schema: type[BaseModel] = ThemeRequest
    themes: dict[str, str]

    def _run(self, category: str) -> str:
        return self.themes[category]


folder = TemporaryDirectory()  # a few ideas are quick to index again at each start
ideas = KnowledgeBase(Path(folder.name, "ideas.db"))
ideas.add_documents(Document(text, id=name) for name, text in IDEAS.items())
atexit.register(folder.cleanup)
atexit.register(ideas.close)
retriever = ideas.as_retriever(k=2)  # a BM25Retriever that also reads Chinese


@tool(parse_docstring=True, response_format="content_and_artifact")
def party_ideas(query: str) -> tuple[str, list[Document]]:
    """Search ideas for a party's food, decoration, games and music.

    Args:
        query: A few keywords, such as games for children.
    """
    found = retriever.invoke(query)
    text = "\n".join(f"[{idea.id}] {idea.page_content}" for idea in found)
    return text or "No idea matches. Try other words.", found  # the documents become sources


party = Domain(
    "party",
    "Plan a party: themes, food, decoration, games and music.",
    [PartyTheme(themes=THEMES), party_ideas],
    examples=[
        "Pick a costume theme for my birthday party",
        "What snacks and games should we have for our guests?",
        "给生日派对想个主题",
        "聚会准备什么餐饮、装饰和游戏",
    ],
)

if __name__ == "__main__":
    from toolrail.graphs import prebuilt_agent
    from toolrail.models import chat_model

    question = " ".join(sys.argv[1:]) or "Suggest a villain theme for my party."
    state = prebuilt_agent(chat_model(), [party]).invoke({"messages": [("user", question)]})
    print(state["messages"][-1].text)
